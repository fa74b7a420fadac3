// The Agents page: a searchable list, or one agent if the URL names it.

import { withQuery } from "../lib/api.js";
import { SLOW_POLL_MS, usePaginated } from "../lib/data.js";
import { number } from "../lib/format.js";
import { href, setQuery } from "../lib/router.js";
import { html } from "../lib/view.js";
import { NoAgents } from "../components/agent-picker.js";
import { LoadMore, SearchInput } from "../components/controls.js";
import { Badge, Card, EmptyState, AsyncContent, Page, Table } from "../components/layout.js";
import { policyState } from "../components/policy.js";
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
    <${Badge} state=${policyState(agent.behaviorPolicy, agent.autonomy)} />
  `,
  Version: (agent) => number(agent.behaviorPolicy.version),
  Feedback: (agent) => number(agent.behaviorPolicy.feedbackCount),
  Archetype: (agent) => agent.archetype ?? "–",
  Owner: (agent) => agent.ownerId ?? "–",
};

/** @param {{segments: string[], query: import("../lib/router.js").Query}} props */
export function Agents({ segments: [id, tab], query }) {
  const agents = usePaginated(
    id ? null : withQuery("api/agents?limit=40", { q: query.q }),
    SLOW_POLL_MS,
  );
  if (id)
    return html`
      <${Agent} id=${id} tab=${tab} query=${query} />
    `;
  const list = (page) => {
    if (!page.items.length && !query.q)
      return html`
        <${NoAgents} />
      `;
    return html`
      <${Card}>
        ${page.items.length
          ? html`
              <${Table} rows=${page.items} columns=${COLUMNS} />
            `
          : html`
              <${EmptyState} title="No agent has that in its id or name" />
            `}
        <${LoadMore} list=${page} />
      <//>
    `;
  };
  const search = html`
    <${SearchInput} label="Search agents" value=${query.q} onSearch=${(q) => setQuery({ q })} />
  `;
  return html`
    <${Page} title="Agents" description="In order of their ids." actions=${search}>
      <${AsyncContent} state=${agents}>${list}<//>
    <//>
  `;
}
