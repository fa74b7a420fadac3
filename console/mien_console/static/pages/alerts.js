import { call, path } from "../lib/api.js";
import { SLOW, useData, usePages } from "../lib/data.js";
import { href } from "../lib/router.js";
import { may } from "../lib/session.js";
import { html, useState } from "../lib/view.js";
import { Action, Field, Form, More } from "../parts/controls.js";
import { Card, Empty, Loaded, Page, Time } from "../parts/layout.js";

const WEBHOOK = "api/learning/webhook";
const KINDS = {
  sentiment_drop: ["Sentiment dropped", (id) => href(["feedback", id], { sentiment: "negative" })],
  declining_trend: ["Declining trend", (id) => href(["agents", id], { span: "month" })],
  rollback: ["Rolled back", (id) => href(["agents", id, "versions"])],
  job_failed: ["Job failed", (id) => href(["training", id])],
  erasure_stuck: ["Erasure stuck", () => href(["audit"])],
};

export function Alerts() {
  const list = (found) => html`
    ${found.items.length
      ? html`
          <${AlertList} alerts=${found.items} />
        `
      : html`
          <${Empty} title="No alerts" command="mien audit">
            For what goes wrong with no alert, there is the audit.
          <//>
        `}
    <${More} list=${found} />
  `;
  return html`
    <${Page}
      title="Alerts"
      about="A drop in sentiment, a declining trend, a rollback, a failed job, or a stuck erasure."
    >
      <div class=${may("administer") ? "columns wide-first" : ""}>
        <${Card}><${Loaded} from=${usePages("api/learning/alerts?limit=30", SLOW)}>${list}<//><//>
        ${may("administer") &&
        html`
          <${Webhook} />
        `}
      </div>
    <//>
  `;
}

/** @param {{alerts: any[]}} props */
export const AlertList = ({ alerts }) => html`
  <ul class="list">
    ${alerts.map(({ id, agentId, kind, summary, createdAt, acknowledgedAt }) => {
      const [title, link] = KINDS[kind];
      const acknowledge = () => call("POST", path`api/learning/alerts/${id}/acknowledge`);
      return html`
        <li key=${id} class="alert">
          <div class="stack tight">
            <div class="row">
              <span class="badge ${acknowledgedAt ? "" : "bad"}">${title}</span>
              <a href=${link(agentId)}>${agentId ?? "Audit"}</a>
              <${Time} at=${createdAt} />
            </div>
            <p class="muted small">${summary}</p>
          </div>
          ${!acknowledgedAt &&
          may("steer") &&
          html`
            <${Action} kind="quiet" run=${acknowledge} done="Acknowledged">Acknowledge<//>
          `}
        </li>
      `;
    })}
  </ul>
`;

function Webhook() {
  const [secret, setSecret] = useState(null);
  const webhook = useData(WEBHOOK, SLOW);
  const save = async ({ url }) => setSecret((await call("PUT", WEBHOOK, { url })).secret);
  async function test() {
    const { lastFailure } = await call("POST", `${WEBHOOK}/test`);
    if (lastFailure) throw new Error(lastFailure);
  }
  const details = ({ host, lastTriedAt, lastFailure }) => html`
    <p>
      ${"Alerts are posted to "}
      <strong>${host}</strong>
      .
    </p>
    ${secret &&
    html`
      <div class="notice warn stack tight">
        Its signing secret is shown only this once.
        <code>${secret}</code>
      </div>
    `}
    ${lastTriedAt &&
    html`
      <p class="notice ${lastFailure ? "bad" : ""}">
        ${`${lastFailure ?? "The last one got through"} `}
        <${Time} at=${lastTriedAt} />
      </p>
    `}
    <div class="row">
      <${Action} run=${test} done="The test got through">Send a test<//>
      <${Action} run=${() => call("DELETE", WEBHOOK)} done="Removed" confirm="Stop posting alerts?">
        Remove
      <//>
    </div>
  `;
  return html`
    <${Card} title="Webhook" about="Each alert is posted as signed JSON, and retried for a day">
      ${webhook.error?.status === 404
        ? html`
            <${Form} save=${save} label="Set webhook" done="The webhook is set">
              <${Field} label="URL">
                <input
                  name="url"
                  type="url"
                  placeholder="https://example.com/hooks/mien"
                  required
                />
              <//>
            <//>
          `
        : html`
            <${Loaded} from=${webhook}>${details}<//>
          `}
    <//>
  `;
}
