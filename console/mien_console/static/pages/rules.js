import { call } from "../lib/api.js";
import { usePages } from "../lib/data.js";
import { words } from "../lib/format.js";
import { html, useState } from "../lib/view.js";
import { Action, Field, Form, More, Select } from "../parts/controls.js";
import { Badge, Card, Diff, Loaded, Page, Time } from "../parts/layout.js";

const SETS = "api/rules/sets";
const AUTHORS = { built_in: "Built in", admin: "By an admin", llm: "Drafted by a model" };

export function Rules() {
  const body = (found) => {
    const served = found.items.find(({ state }) => state === "served");
    return html`
      <div class="columns">
        <div class="stack">
          ${found.items.map(
            (each) => html`
              <${RuleSet} key=${each.version} set=${each} />
            `,
          )}
          <${More} list=${found} />
        </div>
        <div class="stack">
          ${served &&
          html`
            <${Editor} key=${served.version} rules=${served.rules} />
          `}
          <${Drafter} />
        </div>
      </div>
    `;
  };
  return html`
    <${Page}
      title="Rule sets"
      about="How traits are put into words, for every agent. A draft is served only once you approve it."
    >
      <${Loaded} from=${usePages(`${SETS}?limit=20`)}>${body}<//>
    <//>
  `;
}

/** @param {{set: any}} props */
function RuleSet({ set: { version, state, author, note, createdAt, diff } }) {
  const post = (url, body) => () => call("POST", `${SETS}/${url}`, body);
  const confirm = `Word every agent's next reply by version ${version}?`;
  const tools = {
    draft: html`
      <${Action} run=${post(`${version}/reject`)} done="Rejected">Reject<//>
      <${Action}
        kind="primary"
        run=${post(`${version}/approve`)}
        done="It is being served"
        confirm=${confirm}
      >
        Approve
      <//>
    `,
    retired: html`
      <${Action} run=${post("revert", { version })} done="It is being served" confirm=${confirm}>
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
      about=${[AUTHORS[author], note].filter(Boolean).join(": ")}
      tools=${tools}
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
function Editor({ rules: { phrases } }) {
  const [trait, setTrait] = useState(Object.keys(phrases)[0]);
  const save = ({ note, ...values }) =>
    call("POST", SETS, {
      note: note || null,
      rules: { phrases: { [trait]: phrases[trait].map((_, at) => values[at]) } },
    });
  const options = Object.fromEntries(Object.keys(phrases).map((each) => [each, words(each)]));
  return html`
    <${Card}
      title="The phrases being served"
      about="One for each tenth of a trait"
      tools=${html`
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
        done="The draft is ready to approve"
      >
        <div class="stack tight">
          ${phrases[trait].map(
            (phrase, at) => html`
              <label class="phrase">
                <span class="muted small">${(at / 10).toFixed(1)}</span>
                <textarea name=${at} rows="1" maxlength="400" required defaultValue=${phrase} />
              </label>
            `,
          )}
        </div>
        <${Field} label="Why"><input name="note" maxlength="2000" /><//>
      <//>
    <//>
  `;
}

const Drafter = () => html`
  <${Card} title="Have a model draft one">
    <${Form}
      save=${({ goal }) => call("POST", `${SETS}/draft`, { goal: goal || null })}
      label="Draft"
      done="The draft is ready to approve"
    >
      <${Field} label="What should be better"><textarea name="goal" rows="2" maxlength="2000" /><//>
    <//>
  <//>
`;
