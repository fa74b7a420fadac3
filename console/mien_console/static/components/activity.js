// The chart of ratings over time, and the control that picks its period.

import { number } from "../lib/format.js";
import { setQuery } from "../lib/router.js";
import { html } from "../lib/view.js";
import { Chart } from "./chart.js";
import { SegmentedControl } from "./controls.js";

export const SPANS = { hour: "Last hour", days: "48 hours", month: "30 days" };
export const BUCKET_UNITS = { hour: "minute", days: "hour", month: "day" };

/** @param {{span?: string}} query @param {string} fallback */
export const selectedSpan = ({ span }, fallback) => (Object.hasOwn(SPANS, span) ? span : fallback);
/** @param {{start: string}[]} buckets */
export const startTimes = (buckets) => buckets.map(({ start }) => Date.parse(start) / 1000);

/** @param {{span: string}} props */
export const SpanPicker = ({ span }) => html`
  <${SegmentedControl}
    label="Period"
    options=${SPANS}
    value=${span}
    onChange=${(each) => setQuery({ span: each })}
  />
`;

/**
 * Shows stacked bars, by drawing each total over the one before.
 * @param {{buckets: any[]}} props
 */
export function FeedbackChart({ buckets }) {
  const bars = (label, color, name, ...stackedBelow) => ({
    label,
    color,
    shape: "bars",
    values: buckets.map((each) =>
      [name, ...stackedBelow].reduce((total, key) => total + each[key], 0),
    ),
    legendValues: buckets.map((each) => each[name]),
  });
  const series = [
    bars("Neutral", "faint", "neutral", "negative", "positive"),
    bars("Negative", "negative", "negative", "positive"),
    bars("Positive", "positive", "positive"),
  ];
  return html`
    <${Chart}
      label="Ratings over time"
      x=${startTimes(buckets)}
      series=${series}
      format=${number}
      isInteger
    />
  `;
}
