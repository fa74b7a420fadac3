import { call, path } from "../lib/api.js";
import { counted, level, words } from "../lib/format.js";
import { may } from "../lib/session.js";
import { html } from "../lib/view.js";
import { Chart } from "../parts/chart.js";
import { Action } from "../parts/controls.js";
import { Badge, Card, Meter, Prose } from "../parts/layout.js";

export const METHODS = {
  sft: "SFT",
  dpo: "DPO",
  kto: "KTO",
  reward: "Reward model",
  rl: "RL, by GRPO",
};

/** @param {{job: any}} props */
export function Job({
  job: { id, agentId, state, model, tuning, progress, reason, remarks, gates, release, endedAt },
}) {
  const cancel = () => call("POST", path`api/learning/agents/${agentId}/jobs/${id}/cancel`);
  const about = [
    tuning.baseModel,
    `rank ${tuning.rank}`,
    progress.examples && counted(progress.examples, "example"),
    progress.hardware,
  ];
  const losses = [
    { label: "Loss", colour: "info", values: progress.losses.map(([, loss]) => loss) },
  ];
  return html`
    <div class="stack">
      <${Card}
        title=${model ?? id}
        about=${about.filter(Boolean).join(" · ")}
        tools=${!endedAt &&
        may("steer") &&
        html`
          <${Action}
            run=${cancel}
            done="Cancelled"
            confirm="Stop this job, and keep nothing of it?"
          >
            Cancel job
          <//>
        `}
      >
        ${[reason, release, ...remarks].filter(Boolean).map(
          (text) => html`
            <p class="notice ${text === reason ? "bad" : ""}"><${Prose} text=${text} /></p>
          `,
        )}
        ${state === "queued" &&
        html`
          <p class="muted">
            <${Prose} text=${"It is waiting for a trainer: `mien serve trainer`"} />
          </p>
        `}
        ${state === "running" &&
        html`
          <${Meter}
            has=${progress.step}
            needs=${progress.steps || 1}
            what=${`steps, now at: ${progress.phase}`}
          />
        `}
        ${progress.losses.length > 1 &&
        html`
          <${Chart}
            label="Loss by step"
            xLabel="Step"
            x=${progress.losses.map(([step]) => step)}
            series=${losses}
            format=${level}
          />
        `}
      <//>
      ${gates &&
      html`
        <${Gates} report=${gates} />
      `}
    </div>
  `;
}

/** @param {{report: any}} props */
function Gates({ report: { verdict, against, judge, gates, samples } }) {
  const side = (title, text, hasWon) => html`
    <div class="bubble ${hasWon ? "marked" : ""}">
      <span class="who">${title}${hasWon && ", preferred"}</span>
      <div class="said">${text}</div>
    </div>
  `;
  return html`
    <${Card}
      title="Gates"
      about=${`Against ${against}${judge ? `, judged by ${judge}` : ""}`}
      tools=${html`
        <${Badge} state=${verdict} />
      `}
    >
      <ul class="list">
        ${gates.map(
          (gate) => html`
            <li>
              <div class="row between">
                <strong>${words(gate.name)}</strong>
                <${Badge} state=${gate.verdict} />
              </div>
              <p class="muted small">${gate.detail}</p>
            </li>
          `,
        )}
      </ul>
      ${samples.length > 0 &&
      html`
        <details>
          <summary>Replies side by side</summary>
          <div class="stack">
            ${samples.map(
              ({ prompt, candidate, serving, win }) => html`
                <div class="stack tight">
                  <strong class="said">${prompt}</strong>
                  <div class="columns pair">
                    ${side("Candidate", candidate, win > 0.5)}${side(
                      "Serving",
                      serving,
                      win !== null && win < 0.5,
                    )}
                  </div>
                </div>
              `,
            )}
          </div>
        </details>
      `}
    <//>
  `;
}
