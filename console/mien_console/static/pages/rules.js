// The Rule sets page: edit, draft, approve and revert the phrases that traits compile to.

import { callApi } from "../lib/api.js";
import { usePaginated } from "../lib/data.js";
import { humanize } from "../lib/format.js";
import { html, useState } from "../lib/view.js";
import { ActionButton, Field, Form, LoadMore, Select } from "../components/controls.js";
import { Badge, Card, Diff, AsyncContent, Page, Time } from "../components/layout.js";

const RULE_SETS_URL = "api/rules/sets";
const AUTHORS = { built_in: "Built in", admin: "By an admin", llm: "Drafted by a model" };

export function Rules() {
  const body = (page) => {
    const served = page.items.find(({ state }) => state === "served");
    return html`
      <div class="columns">
        <div class="stack">
          ${page.items.map(
            (each) => html`
              <${RuleSet} key=${each.version} set=${each} />
            `,
          )}
          <${LoadMore} list=${page} />
        </div>
        <div class="stack">
          ${served &&
          html`
            <${PhraseEditor} key=${served.version} rules=${served.rules} />
          `}
          <${DraftForm} />
        </div>
      </div>
    `;
  };
  return html`
    <${Page}
      title="Rule sets"
      description="How traits are put into words, for every agent. A draft is served only once you approve it."
    >
      <${AsyncContent} state=${usePaginated(`${RULE_SETS_URL}?limit=20`)}>${body}<//>
    <//>
  `;
}

/** @param {{set: any}} props */
function RuleSet({ set: { version, state, author, note, createdAt, diff } }) {
  const post = (url, body) => () => callApi("POST", `${RULE_SETS_URL}/${url}`, body);
  const confirm = `Use version ${version} in every agent's prompts from now on?`;
  const actions = {
    draft: html`
      <${ActionButton} run=${post(`${version}/reject`)} successMessage="Rejected">Reject<//>
      <${ActionButton}
        kind="primary"
        run=${post(`${version}/approve`)}
        successMessage="It is being served"
        confirm=${confirm}
      >
        Approve
      <//>
    `,
    retired: html`
      <${ActionButton}
        run=${post("revert", { version })}
        successMessage="It is being served"
        confirm=${confirm}
      >
        Serve again
      <//>
    `,
  }[state];
  const lines = diff.split("\n").filter((line) => line && !/^(\+\+\+|---|@@)/.test(line));
  const title = html`
    <span class="row">
      ${`Version ${version}`}
      <${Badge} state=${state} />
      ${createdAt &&
      html`
        <${Time} at=${createdAt} />
      `}
    </span>
  `;
  return html`
    <${Card}
      title=${title}
      description=${[AUTHORS[author], note].filter(Boolean).join(": ")}
      actions=${actions}
    >
      ${lines.length > 0 &&
      html`
        <details open=${state === "draft"}>
          <summary>What serving it would change</summary>
          <${Diff} lines=${lines} />
        </details>
      `}
    <//>
  `;
}

/** @param {{rules: any}} props */
function PhraseEditor({ rules: { phrases } }) {
  const [trait, setTrait] = useState(Object.keys(phrases)[0]);
  const save = ({ note, ...values }) =>
    callApi("POST", RULE_SETS_URL, {
      note: note || null,
      rules: { phrases: { [trait]: phrases[trait].map((_, index) => values[index]) } },
    });
  const options = Object.fromEntries(Object.keys(phrases).map((each) => [each, humanize(each)]));
  return html`
    <${Card}
      title="The phrases being served"
      description="One for each step of 0.1 in a trait's value"
      actions=${html`
        <${Select}
          aria-label="Trait"
          options=${options}
          onChange=${({ target }) => setTrait(target.value)}
        />
      `}
    >
      <${Form}
        key=${trait}
        save=${save}
        label="Save as a draft"
        successMessage="The draft is ready to approve"
      >
        <div class="stack tight">
          ${phrases[trait].map(
            (phrase, index) => html`
              <label class="phrase">
                <span class="muted small">${(index / 10).toFixed(1)}</span>
                <textarea name=${index} rows="1" maxlength="400" required defaultValue=${phrase} />
              </label>
            `,
          )}
        </div>
        <${Field} label="Why"><input name="note" maxlength="2000" /><//>
      <//>
    <//>
  `;
}

const DraftForm = () => html`
  <${Card} title="Have a model draft one">
    <${Form}
      save=${({ goal }) => callApi("POST", `${RULE_SETS_URL}/draft`, { goal: goal || null })}
      label="Draft"
      successMessage="The draft is ready to approve"
    >
      <${Field} label="What should be better"><textarea name="goal" rows="2" maxlength="2000" /><//>
    <//>
  <//>
`;
