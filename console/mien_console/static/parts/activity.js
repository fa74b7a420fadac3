import { number } from "../lib/format.js";
import { setQuery } from "../lib/router.js";
import { html } from "../lib/view.js";
import { Chart } from "./chart.js";
import { Segments } from "./controls.js";

export const SPANS = { hour: "Last hour", days: "48 hours", month: "30 days" };
export const STEPS = { hour: "minute", days: "hour", month: "day" };

/** @param {{span?: string}} query @param {string} usual */
export const spanIn = ({ span }, usual) => (Object.hasOwn(SPANS, span) ? span : usual);
/** @param {{start: string}[]} moments */
export const timesOf = (moments) => moments.map(({ start }) => Date.parse(start) / 1000);

/** @param {{span: string}} props */
export const SpanPicker = ({ span }) => html`
  <${Segments}
    label="Period"
    options=${SPANS}
    value=${span}
    onChange=${(each) => setQuery({ span: each })}
  />
`;

/** Each bar is drawn over the one before, which stacks them. @param {{moments: any[]}} props */
export function FeedbackChart({ moments }) {
  const bars = (label, colour, name, ...under) => ({
    label,
    colour,
    shape: "bars",
    values: moments.map((each) => [name, ...under].reduce((total, key) => total + each[key], 0)),
    told: moments.map((each) => each[name]),
  });
  const series = [
    bars("Neutral", "faint", "neutral", "negative", "positive"),
    bars("Negative", "down", "negative", "positive"),
    bars("Positive", "up", "positive"),
  ];
  return html`
    <${Chart}
      label="Ratings over time"
      x=${timesOf(moments)}
      series=${series}
      format=${number}
      isWhole
    />
  `;
}
