import { call, path } from "../lib/api.js";
import { LIVE, SLOW, useData, usePages } from "../lib/data.js";
import { percent } from "../lib/format.js";
import { href } from "../lib/router.js";
import { may } from "../lib/session.js";
import { html, useRef } from "../lib/view.js";
import { AgentPage } from "../parts/agent-picker.js";
import { Action, More, Select } from "../parts/controls.js";
import { Badge, Card, Empty, Loaded, Meter, Prose, Table, Time } from "../parts/layout.js";
import { Job, METHODS } from "./training-job.js";

const MODELS = {
  Model: ({ name, version, label }) => html`
    <strong>${`${name}@${version}`}</strong>
    ${label &&
    html`
      <span class="chip">${label}</span>
    `}
  `,
  Kind: (model) => model.kind,
  Result: ({ results: { gates, accuracy } }) =>
    typeof gates === "string" && gates
      ? html`
          <${Badge} state=${gates} />
        `
      : accuracy?.estimate != null
        ? `${percent(accuracy.estimate)} right`
        : "–",
  Formats: (model) => model.files.map((file) => file.format).join(", "),
  Made: (model) => html`
    <${Time} at=${model.createdAt} />
  `,
  Files: (model) => html`
    <${Action} kind="quiet" run=${() => verify(model)} done="Its files are sound">Verify<//>
  `,
};

/** @param {{name: string, version: number}} model */
async function verify({ name, version }) {
  const { files } = await call("POST", path`api/learning/models/${`${name}@${version}`}/verify`);
  const faults = files.filter((file) => !file.isSound).map((file) => file.detail);
  if (faults.length) throw new Error(faults.join(". "));
}

/** @param {{parts: string[], query: import("../lib/router.js").Query}} props */
export function Training({ parts: [agentId], query }) {
  return html`
    <${AgentPage}
      page="training"
      title="Training"
      about="Fine-tuned models, and the gates that they must pass."
      agentId=${agentId}
    >
      ${(id) => html`
        <${Needs} agentId=${id} />
        <${Jobs} agentId=${id} chosen=${query.job} />
        <${Models} />
      `}
    <//>
  `;
}

/** @param {{agentId: string}} props */
function Needs({ agentId }) {
  const url = path`api/learning/agents/${agentId}`;
  const method = useRef("dpo");
  const body = ({ training }) => {
    if (!training?.baseModel) {
      const command = `mien.update_agent("${agentId}", training={"baseModel": "Qwen/Qwen3-4B-Instruct-2507"})`;
      return html`
        <${Card}>
          <${Empty} title="Fine-tuning is off" command=${command}>
            Naming a base model turns it on. A trainer needs the train extra.
          <//>
        <//>
      `;
    }
    const tools =
      may("steer") &&
      html`
        <${Select}
          aria-label="Method"
          options=${METHODS}
          chosen="dpo"
          onChange=${({ target }) => (method.current = target.value)}
        />
        <${Action}
          run=${() => call("POST", `${url}/jobs`, { method: method.current })}
          done="The job is queued"
          confirm="Start a job now, whatever the thresholds say?"
        >
          Train now
        <//>
      `;
    const about = html`
      <${Prose}
        text=${`On ${training.baseModel}.${
          training.idleBecause ? ` Idle, since ${training.idleBecause}.` : ""
        }`}
      />
    `;
    return html`
      <${Card} title="New data toward the next job" about=${about} tools=${tools}>
        <div class="meters">
          ${training.needs.map(
            (need) => html`
              <${Meter} ...${need} what=${`${need.what}, for ${need.method.toUpperCase()}`} />
            `,
          )}
        </div>
      <//>
    `;
  };
  return html`
    <${Loaded} from=${useData(url, SLOW)}>${body}<//>
  `;
}

/** @param {{agentId: string, chosen?: string}} props */
function Jobs({ agentId, chosen }) {
  const jobs = usePages(path`api/learning/agents/${agentId}/jobs?limit=10`, LIVE);
  return html`
    <${Loaded} from=${jobs}>
      ${(found) => {
        const shown = found.items.find(({ id }) => id === chosen) ?? found.items[0];
        return (
          shown &&
          html`
            <div class="columns narrow-first">
              <${Card} title="Jobs">
                <ul class="list">
                  ${found.items.map(
                    (job) => html`
                      <li key=${job.id}>
                        <a
                          class="line"
                          href=${href(["training", agentId], { job: job.id })}
                          aria-current=${job === shown ? "true" : undefined}
                        >
                          <span class="row">
                            <strong>${METHODS[job.method]}</strong>
                            <${Badge} state=${job.state} />
                            <span class="push"><${Time} at=${job.createdAt} /></span>
                          </span>
                          <span class="muted small">${`Started by ${job.trigger}`}</span>
                        </a>
                      </li>
                    `,
                  )}
                </ul>
                <${More} list=${found} />
              <//>
              <${Job} key=${shown.id} job=${shown} />
            </div>
          `
        );
      }}
    <//>
  `;
}

function Models() {
  return html`
    <${Card} title="Models" about="The registry, for all the agents that this key reaches">
      <${Loaded} from=${usePages("api/learning/models?limit=20", SLOW)}>
        ${(found) => html`
          ${found.items.length
            ? html`
                <${Table} rows=${found.items} columns=${MODELS} />
              `
            : html`
                <${Empty} title="No models yet" command="mien train all --agent ID --wait" />
              `}
          <${More} list=${found} />
        `}
      <//>
    <//>
  `;
}
