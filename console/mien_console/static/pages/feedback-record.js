import { path, withQuery } from "../lib/api.js";
import { LIVE, useData, usePages } from "../lib/data.js";
import { level, number, signed, words } from "../lib/format.js";
import { href, setQuery } from "../lib/router.js";
import { html, useEffect, useRef } from "../lib/view.js";
import { More } from "../parts/controls.js";
import { Exchange } from "../parts/conversation.js";
import { Badge, Card, Loaded, Table, Time } from "../parts/layout.js";

const MIXING =
  "People's judgements nearest to the reply set the sign and count for 70%. The rest shade it.";
const PARTS = {
  From: (part) => `${words(part.source)}, on the ${part.level}`,
  Votes: (part) => number(part.count),
  Value: (part) => signed(part.value),
  Weight: (part) => level(part.weight),
};

/** @param {{record: any, isBrief?: boolean}} props */
export function Judgement({ record, isBrief }) {
  const { rating, score, signal, tags, comment, correction } = record;
  const tone =
    { up: "good", down: "bad" }[rating] ?? (score > 3 ? "good" : score && score < 3 ? "bad" : "");
  const verdict = [rating && words(rating), score && `${score} of 5`].filter(Boolean).join(", ");
  const target = record.itemId
    ? "item"
    : record.stepId
      ? "step"
      : record.interactionId
        ? "reply"
        : record.episodeId
          ? "episode"
          : "conversation";
  const text = isBrief ? "clamp" : "said";
  return html`
    <span class="row">
      <span class="badge ${tone}">${verdict || (signal ? "Signal" : "Note")}</span>
      ${signal &&
      html`
        <span class="chip">
          ${signal.value === null ? signal.name : `${signal.name}: ${signal.value}`}
        </span>
      `}
      ${tags.map(
        (tag) => html`
          <span class="chip">${tag}</span>
        `,
      )}
      <span class="muted small who-rated">
        ${`${words(target)} · ${[record.source, record.userId].join(" ")}`}
      </span>
      <span class="push"><${Time} at=${record.createdAt} /></span>
    </span>
    ${comment &&
    html`
      <span class=${text}>${comment}</span>
    `}
    ${correction &&
    html`
      <span class=${text}>
        <span class="muted">${"Should have said: "}</span>
        ${correction}
      </span>
    `}
  `;
}

/** @param {{agentId: string, id: string}} props */
export function Record({ agentId, id }) {
  const record = useData(path`api/feedback/${id}`);
  const fate = useData(path`api/learning/agents/${agentId}/feedback/${id}`, LIVE);
  const pane = useRef();
  useEffect(() => {
    const opener = document.activeElement;
    pane.current.focus();
    return () =>
      requestAnimationFrame(() => document.activeElement === document.body && opener.focus());
  }, []);
  const leave = () => setQuery({ record: null });
  const close = html`
    <button class="quiet" onClick=${leave}>Close</button>
  `;
  return html`
    <div
      class="stack sticky"
      ref=${pane}
      tabindex="-1"
      onKeyDown=${({ key }) => key === "Escape" && leave()}
    >
      <${Card} title="Record" about=${id} tools=${close}>
        <${Loaded} from=${record}>
          ${(found) => html`
            <div class="stack tight"><${Judgement} record=${found} /></div>
          `}
        <//>
      <//>
      <${Card} title="Its fate">
        <${Loaded} from=${fate}>
          ${(found) => html`
            <${Fate} agentId=${agentId} fate=${found} />
          `}
        <//>
      <//>
      ${record.data &&
      html`
        <${Conversation} record=${record.data} />
      `}
    </div>
  `;
}

/** @param {{agentId: string, fate: any}} props */
function Fate({ agentId, fate: { state, detail, replacedBy, reward, version, weight } }) {
  return html`
    <p>
      <${Badge} state=${state} />
      ${` ${detail}. `}${replacedBy &&
      html`
        <a href=${href(["feedback", agentId], { record: replacedBy })}>See that one</a>
      `}
    </p>
    ${reward &&
    html`
      <dl class="facts">
        <div>
          <dt>Reward</dt>
          <dd>${signed(reward.reward)}</dd>
        </div>
        <div>
          <dt>Its weight in that</dt>
          <dd>${`${level(weight)} of ${level(reward.weight)}`}</dd>
        </div>
        <div>
          <dt>Taken in by</dt>
          <dd>
            ${version
              ? html`
                  <a href=${href(["agents", agentId, "versions"], { version })}>
                    ${`Version ${version}`}
                  </a>
                `
              : "The next version"}
          </dd>
        </div>
      </dl>
      ${reward.parts.length > 0 &&
      html`
        <${Table} rows=${reward.parts} columns=${PARTS} />
        ${reward.parts.length > 1 &&
        html`
          <p class="muted small">${MIXING}</p>
        `}
      `}
    `}
  `;
}

/** @param {{record: any}} props */
function Conversation({ record: { agentId, interactionId, stepId, itemId, ...record } }) {
  const base = path`api/agents/${agentId}/interactions`;
  const rated = useData(interactionId ? `${base}/${encodeURIComponent(interactionId)}` : null);
  const conversationId = rated.data?.conversationId ?? record.conversationId;
  const replies = usePages(
    conversationId ? withQuery(`${base}?limit=50`, { conversationId }) : null,
  );
  const isWaiting =
    (interactionId && !rated.data && !rated.error) ||
    (conversationId && !replies.data && !replies.error);
  const shown = [...(replies.data?.items ?? [])].reverse();
  if (rated.data && !shown.some((each) => each.interactionId === interactionId))
    shown.unshift(rated.data);
  const fault = [rated.error, replies.error].find((error) => error && error.status !== 404);
  return html`
    <${Card} title="The conversation" about=${conversationId}>
      <${Loaded} from=${{ data: isWaiting || fault ? undefined : shown, error: fault }}>
        ${() => html`
          ${replies.data &&
          html`
            <${More} list=${replies.data} label="Show earlier replies" />
          `}
          ${shown.length === 0 &&
          html`
            <p class="muted">Nothing that was said has been reported under this record's ids.</p>
          `}
          <div class="chat">
            ${shown.map((each, at) => {
              const isMarked = each.interactionId === interactionId;
              return html`
                <${Exchange}
                  interaction=${each}
                  isWhole=${at === 0}
                  isMarked=${isMarked}
                  partId=${isMarked ? itemId ?? stepId : undefined}
                />
              `;
            })}
          </div>
        `}
      <//>
    <//>
  `;
}
