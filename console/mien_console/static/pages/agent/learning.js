import { path } from "../../lib/api.js";
import { LIVE, useData } from "../../lib/data.js";
import {
  counted,
  level,
  number,
  percent,
  points,
  sharePositive,
  sum,
  words,
} from "../../lib/format.js";
import { html } from "../../lib/view.js";
import { FeedbackChart, SpanPicker, spanIn, timesOf } from "../../parts/activity.js";
import { Chart } from "../../parts/chart.js";
import { Card, Empty, Loaded, Stat } from "../../parts/layout.js";

const EPISODES_A_POINT = 30;

/** @param {{agent: any, query: import("../../lib/router.js").Query}} props */
export function Learning({ agent, query }) {
  const base = path`api/learning/agents/${agent.id}`;
  const age = Date.now() - Date.parse(agent.createdAt);
  const span = spanIn(query, age < 3600e3 ? "hour" : age < 48 * 3600e3 ? "days" : "month");
  const summary = useData(base, LIVE);
  const activity = useData(`${base}/activity?span=${span}`, LIVE);
  const history = useData(`${base}/traits`, LIVE);
  return html`
    <${Loaded} from=${summary}>
      ${(found) => html`
        <${Figures} summary=${found} />
      `}
    <//>
    <${Card}
      title="Satisfaction"
      about="Under learning, and in the holdout, which keeps your own settings"
      tools=${html`
        <${SpanPicker} span=${span} />
      `}
    >
      <${Loaded} from=${activity}>
        ${({ moments }) => html`
          <${Satisfaction} agent=${agent} moments=${moments} />
        `}
      <//>
    <//>
    <${Card}
      title="Traits"
      about="The line is what is served. The band is where the best value probably lies, and dashes are its bounds."
    >
      <${Loaded} from=${history}>
        ${(found) => html`
          <div class="traits">
            ${Object.keys(agent.traits).map(
              (name) => html`
                <${Trait} key=${name} name=${name} agent=${agent} history=${found} />
              `,
            )}
          </div>
        `}
      <//>
    <//>
    <${Card}
      title="The prompt being served"
      about="Your persona, untouched, and then what the best guess compiles to"
    >
      <div class="prompt">
        ${agent.persona &&
        html`
          <p class="muted">${agent.persona}</p>
        `}
        <p>${agent.behaviorPolicy.stylePrompt || "Mien adds no style."}</p>
      </div>
    <//>
  `;
}

/** @param {{summary: any}} props */
function Figures({ summary }) {
  const { lift, goal, feedback, interactions, ratedEpisodes, tone, hasPreference } = summary;
  const measure = lift?.measure ?? goal;
  return html`
    <div class="stats">
      <${Stat}
        label=${measure === "ratings" ? "Lift over the holdout" : `Lift in ${measure}`}
        value=${lift ? `${points(lift.estimate)} pts` : "–"}
        note=${lift
          ? `95% interval ${points(lift.low)} to ${points(lift.high)}`
          : `Needs ten ${measure === "ratings" ? "raters" : "episodes"} on each side`}
      />
      <${Stat}
        label="Positive"
        value=${sharePositive(feedback)}
        note=${`of ${counted(feedback.total, "rating")}`}
      />
      <${Stat}
        label="Replies"
        value=${number(interactions)}
        note=${`${counted(ratedEpisodes, "episode")} learned from`}
      />
      <${Stat}
        label="Tone"
        value=${html`
          <span class="words">${words(tone ?? "–")}</span>
        `}
        note=${hasPreference ? "Its strongest traits" : "No preference found yet"}
      />
    </div>
  `;
}

/** @param {{agent: any, moments: any[]}} props */
function Satisfaction({ agent, moments }) {
  const isActive = (each) =>
    each.learned.episodes + each.holdout.episodes + each.positive + each.negative + each.neutral;
  const first = moments.findIndex(isActive);
  if (first < 0) {
    const command = `decision = mien.decide("${agent.id}")\nmien.feedback(interaction_id=decision.interaction_id, rating="up")`;
    return html`
      <${Empty} title="No ratings in this period" command=${command}>
        Rate a reply in the playground, or from your app.
      <//>
    `;
  }
  const shown = moments.slice(Math.max(0, Math.min(first - 1, moments.length - 6)));
  const series = [
    { label: "Holdout", colour: "faint", values: smoothed(shown.map((each) => each.holdout)) },
    { label: "Learned", colour: "up", values: smoothed(shown.map((each) => each.learned)) },
  ];
  return html`
    <div class="columns">
      <${Chart}
        label="Satisfaction beside the holdout's"
        x=${timesOf(shown)}
        series=${series}
        format=${percent}
        range=${[0, 1]}
      />
      <${FeedbackChart} moments=${shown} />
    </div>
  `;
}

/**
 * A point with few episodes borrows from those before it, or the holdout would be all noise.
 * @param {{episodes: number, mean: ?number}[]} sides
 */
function smoothed(sides) {
  return sides.map((side, at) => {
    let from = at;
    const episodes = () => sum(sides.slice(from, at + 1), (each) => each.episodes);
    while (from > 0 && episodes() < EPISODES_A_POINT) from -= 1;
    return side.episodes
      ? sum(sides.slice(from, at + 1), (each) => each.episodes * each.mean) / episodes()
      : null;
  });
}

/** @param {{name: string, agent: any, history: any}} props */
function Trait({ name, agent, history }) {
  const { min, max } = history.bounds[name] ?? { min: 0, max: 1 };
  const values = (field) => history.points.map((point) => point.traits[name]?.[field] ?? null);
  const bound = (value, isSet) => ({
    colour: "muted",
    shape: "dashes",
    values: history.points.map(() => (isSet ? value : null)),
  });
  const series = [
    { colour: "up", shape: "edge", values: values("high") },
    { colour: "up", shape: "edge", values: values("low") },
    bound(min, min > 0),
    bound(max, max < 1),
    { label: "Served", colour: "up", shape: "steps", values: values("value") },
  ];
  const served = level(agent.behaviorPolicy.traits[name]);
  return html`
    <figure>
      <figcaption class="row between">
        <strong>${words(name)}</strong>
        <span>
          <span class="muted small">${`set to ${level(agent.traits[name])}, now `}</span>
          <strong>${served}</strong>
        </span>
      </figcaption>
      <${Chart}
        label=${`${name} over time, now ${served}`}
        x=${history.points.map((point) => Date.parse(point.createdAt) / 1000)}
        series=${series}
        format=${level}
        range=${[0, 1]}
        height=${124}
      />
    </figure>
  `;
}
