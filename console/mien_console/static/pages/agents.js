import { withQuery } from "../lib/api.js";
import { SLOW, usePages } from "../lib/data.js";
import { number } from "../lib/format.js";
import { href, setQuery } from "../lib/router.js";
import { html } from "../lib/view.js";
import { NoAgents } from "../parts/agent-picker.js";
import { More, Search } from "../parts/controls.js";
import { Badge, Card, Empty, Loaded, Page, Table } from "../parts/layout.js";
import { stateOf } from "../parts/policy.js";
import { Agent } from "./agent/index.js";

const COLUMNS = {
  Agent: ({ id, name }) => html`
    <a href=${href(["agents", id])}>${name || id}</a>
    ${name &&
    html`
      <div class="muted small">${id}</div>
    `}
  `,
  State: (agent) => html`
    <${Badge} state=${stateOf(agent.behaviorPolicy, agent.autonomy)} />
  `,
  Version: (agent) => number(agent.behaviorPolicy.version),
  Feedback: (agent) => number(agent.behaviorPolicy.feedbackCount),
  Archetype: (agent) => agent.archetype ?? "–",
  Owner: (agent) => agent.ownerId ?? "–",
};

/** @param {{parts: string[], query: import("../lib/router.js").Query}} props */
export function Agents({ parts: [id, tab], query }) {
  const agents = usePages(id ? null : withQuery("api/agents?limit=40", { q: query.q }), SLOW);
  if (id)
    return html`
      <${Agent} id=${id} tab=${tab} query=${query} />
    `;
  const list = (found) => {
    if (!found.items.length && !query.q)
      return html`
        <${NoAgents} />
      `;
    return html`
      <${Card}>
        ${found.items.length
          ? html`
              <${Table} rows=${found.items} columns=${COLUMNS} />
            `
          : html`
              <${Empty} title="No agent has that in its id or name" />
            `}
        <${More} list=${found} />
      <//>
    `;
  };
  const search = html`
    <${Search} label="Search agents" value=${query.q} onSearch=${(q) => setQuery({ q })} />
  `;
  return html`
    <${Page} title="Agents" about="In order of their ids." tools=${search}>
      <${Loaded} from=${agents}>${list}<//>
    <//>
  `;
}
