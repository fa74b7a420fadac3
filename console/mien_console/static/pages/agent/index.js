import { call, path } from "../../lib/api.js";
import { LIVE, useData } from "../../lib/data.js";
import { words } from "../../lib/format.js";
import { href } from "../../lib/router.js";
import { may } from "../../lib/session.js";
import { html, useEffect } from "../../lib/view.js";
import { rememberAgent } from "../../parts/agent-picker.js";
import { Action } from "../../parts/controls.js";
import { Badge, Loaded, Page } from "../../parts/layout.js";
import { Changes, stateOf } from "../../parts/policy.js";
import { Learning } from "./learning.js";
import { Persona } from "./persona.js";
import { Settings } from "./settings.js";
import { Versions } from "./versions.js";

const TABS = { learning: Learning, versions: Versions, persona: Persona, settings: Settings };

/** @param {{id: string, tab?: string, query: import("../../lib/router.js").Query}} props */
export function Agent({ id, tab, query }) {
  const found = useData(path`api/agents/${id}`, LIVE);
  const current = Object.hasOwn(TABS, tab) ? tab : "learning";
  useEffect(() => void (found.data && rememberAgent(id)), [Boolean(found.data)]);

  const page = (agent) => {
    const policy = agent.behaviorPolicy;
    const about = html`
      <div class="row">
        <${Badge} state=${stateOf(policy, agent.autonomy)} />
        <span>
          ${[`Version ${policy.version}`, agent.name && id, agent.archetype]
            .filter(Boolean)
            .join(" · ")}
        </span>
      </div>
    `;
    const tools = html`
      <a class="button" href=${href(["feedback", id])}>Feedback</a>
      ${may("steer") &&
      html`
        <a class="button" href=${href(["playground", id])}>Try it</a>
      `}
    `;
    return html`
      <${Page} title=${agent.name || id} about=${about} tools=${tools}>
        <${Holdup} id=${id} policy=${policy} />
        <nav class="tabs" aria-label="Agent">
          ${Object.keys(TABS).map(
            (each) => html`
              <a
                href=${href(["agents", id, each])}
                aria-current=${each === current ? "page" : undefined}
              >
                ${words(each)}
              </a>
            `,
          )}
        </nav>
        <${TABS[current]} agent=${agent} query=${query} />
      <//>
    `;
  };
  if (found.error?.status === 404) {
    return html`
      <${Page} title="No such agent">
        <p role="alert">
          ${`There is no agent ${id}, or this key does not reach it. `}
          <a href="#/agents">See the agents</a>
        </p>
      <//>
    `;
  }
  return html`
    <${Loaded} from=${found}>${page}<//>
  `;
}

/** What keeps learning from being served, with the way on. @param {{id: string, policy: any}} props */
function Holdup({ id, policy: { frozen, fallenBack, suggestion, traits, version, experimentId } }) {
  const post = (action, body) => () =>
    call("POST", path`api/learning/agents/${id}/${action}`, body);
  if (frozen || fallenBack) {
    return html`
      <div class="notice warn row between">
        <span>
          ${frozen
            ? "This version is held. Feedback is still taken in, and is served once you resume."
            : "Learning was shown to hurt, so most users get your own settings."}
        </span>
        ${may("steer") &&
        html`
          <${Action} kind="primary" run=${post("resume")} done="Learning has resumed">
            Resume learning
          <//>
        `}
      </div>
    `;
  }
  if (suggestion) {
    const changes = Object.entries(suggestion.traits)
      .map(([trait, after]) => ({ trait, before: traits[trait], after }))
      .filter(({ before, after }) => before !== after);
    return html`
      <div class="notice warn row between">
        <span class="row">
          It suggests
          ${changes.length
            ? html`
                <${Changes} changes=${changes} />
              `
            : "a change in how often it speaks"}
        </span>
        ${may("steer") &&
        html`
          <${Action} kind="primary" run=${post("approve", { version })} done="Approved">Approve<//>
        `}
      </div>
    `;
  }
  return (
    experimentId &&
    html`
      <p class="notice">
        ${"Some users are in the experiment "}
        <a href=${href(["experiments", id])}>${experimentId}</a>
      </p>
    `
  );
}
