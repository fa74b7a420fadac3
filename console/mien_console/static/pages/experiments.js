import { call, path } from "../lib/api.js";
import { LIVE, usePages } from "../lib/data.js";
import { number, percent, points, words } from "../lib/format.js";
import { identity, may } from "../lib/session.js";
import { html } from "../lib/view.js";
import { AgentPage } from "../parts/agent-picker.js";
import { Action, Field, Form, More, Select } from "../parts/controls.js";
import { Badge, Card, Empty, Loaded, Table, Time } from "../parts/layout.js";

const KINDS = {
  canary: "A canary, which ramps up and ends by itself",
  experiment: "An experiment, which you end",
};
const SIDES = {
  Side: (side) => html`
    <strong>${side.name}</strong>
  `,
  Share: (side) => percent(side.share),
  Users: (side) => number(side.users),
  Rated: (side) => number(side.ratedUsers),
  Satisfaction: (side) => percent(side.satisfaction),
  "Lift, in points": ({ lift }) =>
    lift
      ? html`
          <${Lift} ...${lift} />
        `
      : "–",
};

/** @param {{parts: string[]}} props */
export function Experiments({ parts: [agentId] }) {
  return html`
    <${AgentPage}
      page="experiments"
      title="Experiments"
      about="Look as often as you like: the intervals allow for it."
      agentId=${agentId}
    >
      ${(id) => html`
        <${List} agentId=${id} />
      `}
    <//>
  `;
}

/** @param {{agentId: string}} props */
function List({ agentId }) {
  const url = path`api/learning/agents/${agentId}/experiments`;
  return html`
    <${Loaded} from=${usePages(`${url}?limit=10`, LIVE)}>
      ${(found) => html`
        ${found.items.length === 0 &&
        html`
          <${Card}>
            <${Empty}
              title="No experiments yet"
              command=${`mien experiments start --agent ${agentId} --canary --llm NEW_MODEL`}
            >
              Try a change on a few users before everyone gets it.
            <//>
          <//>
        `}
        ${may("steer") &&
        !found.items.some(({ state }) => state === "running") &&
        html`
          <${Start} url=${url} />
        `}
        ${found.items.map(
          (each) => html`
            <${Experiment} key=${each.id} url=${url} experiment=${each} />
          `,
        )}
        <${More} list=${found} />
      `}
    <//>
  `;
}

/** @param {{url: string, experiment: any}} props */
function Experiment({
  url,
  experiment: { id, kind, state, variants, sides, checks, outcome, recommendation, startedAt },
}) {
  const post = (action, body) => () => call("POST", `${url}/${id}/${action}`, body);
  const title = html`
    <span class="row">
      ${id}
      <${Badge} state=${state} />
      <${Time} at=${startedAt} />
    </span>
  `;
  const tools =
    state === "running" &&
    may("steer") &&
    html`
      ${variants.map(
        ({ name }) => html`
          <${Action}
            run=${post("promote", { variant: name })}
            done="Promoted"
            confirm=${`Serve ${name} to everyone, whatever the evidence says?`}
          >
            ${`Promote ${name}`}
          <//>
        `,
      )}
      <${Action}
        run=${post("stop")}
        done="Stopped"
        confirm="Give everyone what was served before it?"
      >
        Stop
      <//>
    `;
  return html`
    <${Card}
      title=${title}
      about=${`${words(kind)} of ${variants.map(changeIn).join("; ")}`}
      tools=${tools}
    >
      <p class="notice">
        ${outcome ??
        `Advice: ${words(recommendation.action).toLowerCase()}, since ${recommendation.reason}`}
      </p>
      <${Table} rows=${sides} columns=${SIDES} />
      <ul class="stack tight">
        ${checks.map(
          ({ name, variant, passed, detail }) => html`
            <li class="small">
              <${Badge} state=${passed ? "passed" : "failed"} />
              ${` ${words(name)} of ${variant}: `}
              <span class="muted">${detail}</span>
            </li>
          `,
        )}
      </ul>
    <//>
  `;
}

/** @param {any} variant */
function changeIn({ policyVersion, ruleSet, route, adapter, choiceModels }) {
  return [
    policyVersion !== null && `policy version ${policyVersion}`,
    ruleSet !== null && `rule set ${ruleSet}`,
    route && `${route.model ?? "the model"} at ${route.provider}`,
    adapter,
    ...Object.values(choiceModels),
  ]
    .filter(Boolean)
    .join(" with ");
}

/** @param {{estimate: number, low: number, high: number}} props */
function Lift({ estimate, low, high }) {
  const x = (value) => 60 + 56 * value;
  return html`
    <span class="row">
      <svg
        class="interval ${low > 0 ? "good" : high < 0 ? "bad" : ""}"
        viewBox="0 0 120 16"
        aria-hidden="true"
      >
        <path class="zero" d="M60 0v16" />
        <path d=${`M${x(low)} 8H${x(high)}`} />
        <circle cx=${x(estimate)} cy="8" r="3.5" />
      </svg>
      ${points(estimate)}
      <span class="muted small">${`${points(low)} to ${points(high)}`}</span>
    </span>
  `;
}

/** @param {{url: string}} props */
function Start({ url }) {
  const changes = {
    policyVersion: "A policy version (0 is your own settings)",
    adapter: "A fine-tuned adapter, as name@version",
    ...(!identity.value.ownerId && { route: "A model of the default provider" }),
    ...(may("administer") && { ruleSet: "A rule set's version" }),
  };
  const save = ({ kind, change, value }) =>
    call("POST", url, {
      kind,
      variants: [{ [change]: change === "route" ? { model: value } : value }],
    });
  return html`
    <details class="card">
      <summary>Start one</summary>
      <${Form} save=${save} label="Start" done="Started">
        <div class="fields">
          <${Field} label="Kind"><${Select} name="kind" options=${KINDS} /><//>
          <${Field} label="What to try"><${Select} name="change" options=${changes} /><//>
          <${Field} label="Which"><input name="value" required /><//>
        </div>
      <//>
    </details>
  `;
}
