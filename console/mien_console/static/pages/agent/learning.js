// An agent's Learning tab: satisfaction against the holdout, traits over time, and the prompt.

import { path } from "../../lib/api.js";
import { FAST_POLL_MS, useApi } from "../../lib/data.js";
import {
  pluralize,
  decimal,
  number,
  percent,
  percentagePoints,
  sharePositive,
  sum,
  humanize,
} from "../../lib/format.js";
import { html } from "../../lib/view.js";
import { FeedbackChart, SpanPicker, selectedSpan, startTimes } from "../../components/activity.js";
import { Chart } from "../../components/chart.js";
import { Card, EmptyState, AsyncContent, Stat } from "../../components/layout.js";

const MIN_EPISODES_PER_POINT = 30;

/** @param {{agent: any, query: import("../../lib/router.js").Query}} props */
export function Learning({ agent, query }) {
  const base = path`api/learning/agents/${agent.id}`;
  const age = Date.now() - Date.parse(agent.createdAt);
  const span = selectedSpan(query, age < 3600e3 ? "hour" : age < 48 * 3600e3 ? "days" : "month");
  const summary = useApi(base, FAST_POLL_MS);
  const activity = useApi(`${base}/activity?span=${span}`, FAST_POLL_MS);
  const history = useApi(`${base}/traits`, FAST_POLL_MS);
  return html`
    <${AsyncContent} state=${summary}>
      ${(data) => html`
        <${SummaryStats} summary=${data} />
      `}
    <//>
    <${Card}
      title="Satisfaction"
      description="Under learning, and in the holdout, which keeps your own settings"
      actions=${html`
        <${SpanPicker} span=${span} />
      `}
    >
      <${AsyncContent} state=${activity}>
        ${({ moments: buckets }) => html`
          <${SatisfactionCharts} agent=${agent} buckets=${buckets} />
        `}
      <//>
    <//>
    <${Card}
      title="Traits"
      description="The line is what is served. The band is where the best value probably lies, and dashes are its bounds."
    >
      <${AsyncContent} state=${history}>
        ${(data) => html`
          <div class="traits">
            ${Object.keys(agent.traits).map(
              (name) => html`
                <${TraitChart} key=${name} name=${name} agent=${agent} history=${data} />
              `,
            )}
          </div>
        `}
      <//>
    <//>
    <${Card}
      title="The prompt being served"
      description="Your persona, untouched, and then what the best guess compiles to"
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
function SummaryStats({ summary }) {
  const { lift, goal, feedback, interactions, ratedEpisodes, tone, hasPreference } = summary;
  const measure = lift?.measure ?? goal;
  return html`
    <div class="stats">
      <${Stat}
        label=${measure === "ratings" ? "Lift over the holdout" : `Lift in ${measure}`}
        value=${lift ? `${percentagePoints(lift.estimate)} pts` : "–"}
        note=${lift
          ? `95% interval ${percentagePoints(lift.low)} to ${percentagePoints(lift.high)}`
          : `Needs ten ${measure === "ratings" ? "raters" : "episodes"} on each side`}
      />
      <${Stat}
        label="Positive"
        value=${sharePositive(feedback)}
        note=${`of ${pluralize(feedback.total, "rating")}`}
      />
      <${Stat}
        label="Replies"
        value=${number(interactions)}
        note=${`${pluralize(ratedEpisodes, "episode")} learned from`}
      />
      <${Stat}
        label="Tone"
        value=${html`
          <span class="text-value">${humanize(tone ?? "–")}</span>
        `}
        note=${hasPreference ? "Its strongest traits" : "No preference found yet"}
      />
    </div>
  `;
}

/** @param {{agent: any, buckets: any[]}} props */
function SatisfactionCharts({ agent, buckets }) {
  const isActive = (each) =>
    each.learned.episodes + each.holdout.episodes + each.positive + each.negative + each.neutral;
  const first = buckets.findIndex(isActive);
  if (first < 0) {
    const command = `decision = mien.decide("${agent.id}")\nmien.feedback(interaction_id=decision.interaction_id, rating="up")`;
    return html`
      <${EmptyState} title="No ratings in this period" command=${command}>
        Rate a reply in the playground, or from your app.
      <//>
    `;
  }
  const shown = buckets.slice(Math.max(0, Math.min(first - 1, buckets.length - 6)));
  const series = [
    { label: "Holdout", color: "faint", values: smoothed(shown.map((each) => each.holdout)) },
    { label: "Learned", color: "positive", values: smoothed(shown.map((each) => each.learned)) },
  ];
  return html`
    <div class="columns">
      <${Chart}
        label="Satisfaction beside the holdout's"
        x=${startTimes(shown)}
        series=${series}
        format=${percent}
        range=${[0, 1]}
      />
      <${FeedbackChart} buckets=${shown} />
    </div>
  `;
}

/**
 * Averages each point with earlier ones until it has enough episodes.
 * The holdout is small, and its line would otherwise be mostly noise.
 * @param {{episodes: number, mean: ?number}[]} samples
 */
function smoothed(samples) {
  return samples.map((sample, index) => {
    let from = index;
    const episodes = () => sum(samples.slice(from, index + 1), (each) => each.episodes);
    while (from > 0 && episodes() < MIN_EPISODES_PER_POINT) from -= 1;
    return sample.episodes
      ? sum(samples.slice(from, index + 1), (each) => each.episodes * each.mean) / episodes()
      : null;
  });
}

/** @param {{name: string, agent: any, history: any}} props */
function TraitChart({ name, agent, history }) {
  const { min, max } = history.bounds[name] ?? { min: 0, max: 1 };
  const values = (field) => history.points.map((point) => point.traits[name]?.[field] ?? null);
  const bound = (value, isSet) => ({
    color: "muted",
    shape: "dashes",
    values: history.points.map(() => (isSet ? value : null)),
  });
  const series = [
    { color: "positive", shape: "edge", values: values("high") },
    { color: "positive", shape: "edge", values: values("low") },
    bound(min, min > 0),
    bound(max, max < 1),
    { label: "Served", color: "positive", shape: "steps", values: values("value") },
  ];
  const served = decimal(agent.behaviorPolicy.traits[name]);
  return html`
    <figure>
      <figcaption class="row between">
        <strong>${humanize(name)}</strong>
        <span>
          <span class="muted small">${`set to ${decimal(agent.traits[name])}, now `}</span>
          <strong>${served}</strong>
        </span>
      </figcaption>
      <${Chart}
        label=${`${name} over time, now ${served}`}
        x=${history.points.map((point) => Date.parse(point.createdAt) / 1000)}
        series=${series}
        format=${decimal}
        range=${[0, 1]}
        height=${124}
      />
    </figure>
  `;
}
