import { download, withQuery } from "../lib/api.js";
import { SLOW, usePages } from "../lib/data.js";
import { href, setQuery } from "../lib/router.js";
import { html } from "../lib/view.js";
import { AgentPage } from "../parts/agent-picker.js";
import { Action, More, Search, Select } from "../parts/controls.js";
import { Card, Empty, Loaded } from "../parts/layout.js";
import { Judgement, Record } from "./feedback-record.js";

const CHOICES = {
  sentiment: [
    "Sentiment",
    { "": "Any sentiment", positive: "Positive", negative: "Negative", neutral: "Neutral" },
  ],
  source: [
    "Source",
    {
      "": "Any source",
      user: "Users",
      owner: "The owner",
      reviewer: "Reviewers",
      judge: "The judge",
      implicit: "Signals",
    },
  ],
  hasText: ["Words", { "": "Any record", true: "With words" }],
};

/** @param {{parts: string[], query: import("../lib/router.js").Query}} props */
export function Feedback({ parts: [agentId], query }) {
  return html`
    <${AgentPage}
      page="feedback"
      title="Feedback"
      about="Every record, and what became of it."
      agentId=${agentId}
    >
      ${(id) => html`
        <${Browser} agentId=${id} query=${query} />
      `}
    <//>
  `;
}

/** @param {{agentId: string, query: import("../lib/router.js").Query}} props */
function Browser({ agentId, query }) {
  const { record, q, sentiment, source, hasText, from, to } = query;
  const filters = {
    q,
    sentiment,
    source,
    hasText,
    since: midnight(from, 0),
    until: midnight(to, 1),
  };
  const records = usePages(
    withQuery("api/feedback?limit=40", { agentId, ...filters }),
    record ? undefined : SLOW,
  );
  const isFiltered = Object.values(filters).some(Boolean);
  const set = (name) => (event) => setQuery({ [name]: event.target.value });
  const exportAll = () =>
    download(
      withQuery("api/feedback/export.csv", { agentId, ...filters }),
      `${agentId}-feedback.csv`,
    );

  const list = (found) => html`
    ${found.items.length === 0 &&
    (isFiltered
      ? html`
          <${Empty} title=${found.more ? "No match among the latest records" : "Nothing matches"} />
        `
      : html`
          <${Empty} title="No feedback yet" command=${`mien import ratings.csv --agent ${agentId}`}>
            Rate a reply in the playground, or load the ratings that you already have.
          <//>
        `)}
    <ul class="list">
      ${found.items.map(
        (each) => html`
          <li key=${each.id}>
            <a
              class="line"
              href=${href(["feedback", agentId], { ...query, record: each.id })}
              aria-current=${each.id === record ? "true" : undefined}
            >
              <${Judgement} record=${each} isBrief />
            </a>
          </li>
        `,
      )}
    </ul>
    <${More} list=${found} label=${isFiltered ? "Search further back" : "Show more"} />
  `;

  return html`
    <div class="row filters ${record ? "wide-only" : ""}">
      <${Search}
        label="Search comments or ids"
        value=${q}
        onSearch=${(text) => setQuery({ q: text })}
      />
      ${Object.entries(CHOICES).map(
        ([name, [label, options]]) => html`
          <${Select}
            aria-label=${label}
            options=${options}
            value=${query[name] ?? ""}
            onChange=${set(name)}
          />
        `,
      )}
      <label class="picker">
        <span class="muted">From</span>
        <input type="date" defaultValue=${from} onChange=${set("from")} />
      </label>
      <label class="picker">
        <span class="muted">To</span>
        <input type="date" defaultValue=${to} onChange=${set("to")} />
      </label>
      <${Action} run=${exportAll}>Export CSV<//>
    </div>
    <div class=${record ? "columns narrow-first detail-only" : ""}>
      <${Card}><${Loaded} from=${records}>${list}<//><//>
      ${record &&
      html`
        <${Record} key=${record} agentId=${agentId} id=${record} />
      `}
    </div>
  `;
}

/** In the reader's own time zone. @param {string | undefined} day @param {number} daysLater */
function midnight(day, daysLater) {
  const date = new Date(`${day}T00:00`);
  date.setDate(date.getDate() + daysLater);
  return date.toJSON();
}
