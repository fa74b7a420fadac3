import { call, withQuery } from "../lib/api.js";
import { useData } from "../lib/data.js";
import { go } from "../lib/router.js";
import { html, useEffect, useState } from "../lib/view.js";
import { tell } from "./controls.js";
import { Card, Empty, Loaded, Page } from "./layout.js";

export const NoAgents = () => html`
  <${Card}>
    <${Empty}
      title="No agents yet"
      command=${`mien demo\n\n# or, for one of your own:\nMIEN_URL=${location.origin} MIEN_KEY=... python -c 'import mien; mien.Client().create_agent("tutor")'`}
    >
      Watch one learn from a simulated audience, or create your first.
    <//>
  <//>
`;

/** @param {string} agentId */
export const rememberAgent = (agentId) => sessionStorage.setItem("mien.agent", agentId);

/** It searches as you type, since there may be thousands. @param {{page: string, agentId?: string}} props */
export function AgentPicker({ page, agentId }) {
  const [typed, setTyped] = useState(null);
  const found = useData(typed === null ? null : withQuery("api/agents", { q: typed, limit: 12 }));
  const agents = found.data?.items ?? [];
  async function choose(/** @type {HTMLInputElement} */ input) {
    const q = input.value.trim();
    const { items } = await call("GET", withQuery("api/agents", { q, limit: 100 }));
    const found = items.find((each) => each.id === q) ?? items[0];
    if (found) go([page, found.id]);
    else tell(`No agent has “${q}” in its id or name`, true);
  }
  const onInput = (event) =>
    event.inputType?.match(/^(insertText|delete)/) ||
    !agents.some(({ id }) => id === event.target.value)
      ? setTyped(event.target.value)
      : choose(event.target);
  return html`
    <label class="picker">
      <span class="muted">Agent</span>
      <input
        key=${agentId}
        list="agents"
        value=${typed ?? agentId}
        placeholder=${agentId ?? "Find one"}
        autocomplete="off"
        onFocus=${() => setTyped("")}
        onBlur=${() => setTyped(null)}
        onInput=${onInput}
        onKeyDown=${(event) => event.key === "Enter" && choose(event.target)}
      />
      <datalist id="agents">
        ${agents.map(
          ({ id, name }) => html`
            <option value=${id}>${name}</option>
          `,
        )}
      </datalist>
    </label>
  `;
}

/**
 * A page about one agent: that of the address, or else the last one seen, or else the first.
 * @param {{page: string, title: string, about: string, agentId?: string, children: (id: string) => any}} props
 */
export function AgentPage({ page, title, about, agentId, children }) {
  const named = agentId ?? sessionStorage.getItem("mien.agent");
  const first = useData(named ? null : "api/agents?limit=1");
  const id = named ?? first.data?.items[0]?.id;
  useEffect(() => void (id && rememberAgent(id)), [id]);
  return html`
    <${Page}
      title=${title}
      about=${about}
      tools=${id &&
      html`
        <${AgentPicker} key=${id} page=${page} agentId=${id} />
      `}
    >
      ${id
        ? children(id)
        : html`
            <${Loaded} from=${first}>${NoAgents}<//>
          `}
    <//>
  `;
}
