import { LIVE, SLOW, useData } from "../lib/data.js";
import { counted, number, sharePositive, sum } from "../lib/format.js";
import { href } from "../lib/router.js";
import { html, useState } from "../lib/view.js";
import { FeedbackChart, SPANS, STEPS, SpanPicker, spanIn, timesOf } from "../parts/activity.js";
import { NoAgents } from "../parts/agent-picker.js";
import { Chart } from "../parts/chart.js";
import { Badge, Card, Empty, Loaded, Meter, Page, Prose, Stat, Time } from "../parts/layout.js";
import { AlertList } from "./alerts.js";

const MANY_AGENTS = 100;

/** @param {{query: import("../lib/router.js").Query}} props */
export function Overview({ query }) {
  const span = spanIn(query, "days");
  const [isLarge, setLarge] = useState(false);
  const overview = useData(`api/learning/overview?span=${span}`, isLarge ? SLOW : LIVE);
  const status = useData("api/learning/status", SLOW);
  const alerts = useData("api/learning/alerts?open=true&limit=4", SLOW);
  if (overview.data?.agents > MANY_AGENTS && !isLarge) setLarge(true);

  const body = ({ agents, moments, updates, training }) => {
    if (!agents)
      return html`
        <${NoAgents} />
      `;
    const total = (name) => sum(moments, (each) => each[name]);
    const [positive, negative] = [total("positive"), total("negative")];
    const ratings = positive + negative + total("neutral");
    const versions = [
      {
        label: "Versions",
        colour: "info",
        shape: "bars",
        values: moments.map((each) => each.versions),
      },
    ];
    const rate = (ratings / moments.length).toLocaleString("en", { maximumSignificantDigits: 2 });
    return html`
      <div class="stats">
        <${Stat}
          label="Ratings"
          value=${number(ratings)}
          note=${`${rate} per ${STEPS[span]}, on average`}
        />
        <${Stat}
          label="Positive"
          value=${sharePositive({ positive, negative })}
          note=${`${number(negative)} negative`}
        />
        <${Stat} label="Policy updates" value=${number(total("versions"))} note=${SPANS[span]} />
        <${Stat}
          label="Agents"
          value=${number(agents)}
          note=${html`
            <a href="#/agents">See them</a>
          `}
        />
      </div>
      <div class="columns">
        <${Card} title="Feedback" about=${`People's ratings, by the ${STEPS[span]}`}>
          <${FeedbackChart} moments=${moments} />
        <//>
        <${Card} title="Policy updates" about=${`New versions, by the ${STEPS[span]}`}>
          <${Chart}
            label="Policy updates over time"
            x=${timesOf(moments)}
            series=${versions}
            format=${number}
            isWhole
          />
        <//>
      </div>
      <div class="columns">
        <${Card} title="Tiers of learning">
          <${Loaded} from=${status}>
            ${(found) => html`
              <${Tiers} status=${found} training=${training} />
            `}
          <//>
        <//>
        <div class="stack">
          <${Card}
            title="Alerts"
            tools=${html`
              <a href="#/alerts">All alerts</a>
            `}
          >
            <${Loaded} from=${alerts}>
              ${({ items }) =>
                items.length
                  ? html`
                      <${AlertList} alerts=${items} />
                    `
                  : html`
                      <p class="muted">Nothing needs your attention.</p>
                    `}
            <//>
          <//>
          <${Card} title="Latest updates"><${Updates} updates=${updates} /><//>
        </div>
      </div>
    `;
  };
  return html`
    <${Page}
      title="Overview"
      about="What your agents are hearing, and what they make of it."
      tools=${html`
        <${SpanPicker} span=${span} />
      `}
    >
      <${Loaded} from=${overview}>${body}<//>
    <//>
  `;
}

/** @param {{status: any, training: any[]}} props */
function Tiers({ status: { tiers, backlog }, training }) {
  const waiting =
    backlog.unsent + sum(backlog.lag ?? [], (lag) => (lag.consumer === "trainer" ? 0 : lag.events));
  const progress = (tier) =>
    training.map(
      ({ agentId, needs }) => html`
        <div class="needs">
          <a href=${href(["training", agentId])}>${agentId}</a>
          <div class="meters">
            ${needs
              .filter((need) => need.tier === tier)
              .map(
                (need) => html`
                  <${Meter} ...${need} />
                `,
              )}
          </div>
        </div>
      `,
    );
  return html`
    <ul class="list">
      ${tiers.map(
        ({ tier, name, state, waitsFor }) => html`
          <li class="stack tight">
            <div class="row between">
              <strong>${`${tier}. ${name}`}</strong>
              <${Badge} state=${state} />
            </div>
            <span class="muted small">
              ${waitsFor
                ? html`
                    <${Prose} text=${`Needs ${waitsFor}`} />
                  `
                : tier === 1 &&
                  (waiting
                    ? `${counted(waiting, "event")} on the way`
                    : "Up to date with all feedback")}
            </span>
            ${tier > 1 && progress(tier)}
          </li>
        `,
      )}
    </ul>
  `;
}

/** @param {{updates: any[]}} props */
function Updates({ updates }) {
  if (!updates.length)
    return html`
      <${Empty} title="No policy yet" command="mien status" />
    `;
  return html`
    <ul class="list">
      ${updates.map(
        ({ agentId, version, reason, createdAt }) => html`
          <li>
            <div class="row between">
              <a href=${href(["agents", agentId, "versions"], { version })}>
                ${`${agentId} v${version}`}
              </a>
              <${Time} at=${createdAt} />
            </div>
            <p class="muted small clamp">${reason}</p>
          </li>
        `,
      )}
    </ul>
  `;
}
