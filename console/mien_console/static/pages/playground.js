// The Playground page: chat with an agent, rate its replies, and watch its policy change.

import { callApi, path, fetchResponse } from "../lib/api.js";
import { FAST_POLL_MS, useApi, useAsync } from "../lib/data.js";
import { href } from "../lib/router.js";
import { html, useEffect, useRef, useState } from "../lib/view.js";
import { AgentPage } from "../components/agent-picker.js";
import { ActionButton } from "../components/controls.js";
import { Bubble } from "../components/conversation.js";
import { Badge, Card, EmptyState, AsyncContent, TextWithCode } from "../components/layout.js";
import { TraitBars, policyState } from "../components/policy.js";

const REASONS = "too_long,too_short,too_formal,too_casual,too_silly,too_serious,too_cold,too_blunt";
const MAX_MESSAGES = 19;
const MAX_MESSAGE_LENGTH = 16000;

const loadWidget = () => import(new URL("widget.js", document.baseURI).href);

/** @param {{segments: string[]}} props */
export function Playground({ segments: [agentId] }) {
  const widget = useAsync("widget", loadWidget);
  return html`
    <${AgentPage}
      page="playground"
      title="Playground"
      description="Chat, rate, and watch the policy move. Ratings here are real, and count as the owner's."
      agentId=${agentId}
    >
      ${(id) => html`
        <div class="columns wide-first">
          <${AsyncContent} state=${widget}>
            ${() => html`
              <${Chat} agentId=${id} />
            `}
          <//>
          <${Policy} agentId=${id} />
        </div>
      `}
    <//>
  `;
}

const newChat = () => ({ id: `play_${Date.now()}_${Math.floor(Math.random() * 1e9)}`, turns: [] });

/** @param {{agentId: string}} props */
function Chat({ agentId }) {
  const base = path`api/agents/${agentId}/playground`;
  const [chat, setChat] = useState(newChat);
  const composer = useRef();
  const updateTurn = (turn, changes) => {
    Object.assign(turn, changes);
    setChat((last) => ({ ...last }));
  };
  const addTurn = (turn) => setChat((last) => ({ ...last, turns: [...last.turns, turn] }));
  const isAnswering = chat.turns.some(
    (turn) => turn.response && turn.reply === undefined && !turn.error,
  );
  useEffect(
    () => void (chat.turns.length && composer.current.scrollIntoView({ block: "nearest" })),
    [chat],
  );

  function onSubmit(event) {
    event.preventDefault();
    if (isAnswering) return;
    const message = new FormData(event.currentTarget).get("message");
    const earlier = chat.turns
      .filter((turn) => turn.reply)
      .flatMap((turn) => [
        { role: "user", content: turn.message },
        { role: "assistant", content: turn.reply.slice(0, MAX_MESSAGE_LENGTH) },
      ]);
    const messages = [...earlier, { role: "user", content: message }].slice(-MAX_MESSAGES);
    addTurn({
      message,
      response: fetchResponse("POST", `${base}/chat`, { conversationId: chat.id, messages }),
    });
    event.currentTarget.reset();
  }
  const drawStyle = async () =>
    addTurn({ decision: await callApi("POST", `${base}/decisions`, { conversationId: chat.id }) });

  const renderTurn = (turn) =>
    turn.decision
      ? html`
          <${Bubble} role="Its instructions, with no model">
            <mien-reply
              text=${turn.decision.stylePrompt || "Mien adds no style."}
              token=${turn.decision.feedbackToken}
              interaction-id=${turn.decision.interactionId}
              reasons=${REASONS}
            />
          <//>
        `
      : html`
          <${Bubble} role="user"><div class="message-text">${turn.message}</div><//>
          <${Bubble} role="assistant">
            <mien-reply
              response=${turn.response}
              reasons=${REASONS}
              onmien-done=${({ detail }) => updateTurn(turn, { reply: detail.text })}
              onmien-error=${({ detail }) =>
                turn.reply === undefined && updateTurn(turn, { error: detail.message })}
            />
            ${turn.error &&
            html`
              <p class="muted small">
                <${TextWithCode} text=${`${turn.error}. You can still rate a style.`} />
              </p>
            `}
          <//>
        `;
  const actions = html`
    <${ActionButton} run=${drawStyle}>Rate a style<//>
    <button onClick=${() => setChat(newChat())}>New chat</button>
  `;
  return html`
    <${Card} title="Chat" actions=${actions}>
      <div class="chat tall" key=${chat.id}>
        ${chat.turns.length
          ? chat.turns.map(renderTurn)
          : html`
              <${EmptyState} title="Say something">
                Then give a thumb. A reason such as “Too long” moves its trait at once. With no
                model set up, use “Rate a style”.
              <//>
            `}
      </div>
      <form class="composer" ref=${composer} onSubmit=${onSubmit}>
        <input
          name="message"
          aria-label="Message"
          placeholder="Message"
          autocomplete="off"
          maxlength=${MAX_MESSAGE_LENGTH}
          required
        />
        <button class="primary" aria-disabled=${isAnswering}>Send</button>
      </form>
    <//>
  `;
}

/** @param {{agentId: string}} props */
function Policy({ agentId }) {
  const agent = useApi(path`api/agents/${agentId}`, FAST_POLL_MS / 2);
  const newest = useApi(path`api/learning/agents/${agentId}/policies?limit=1`, FAST_POLL_MS / 2)
    .data?.items[0];
  const initialTraits = useRef();
  initialTraits.current ??= agent.data?.behaviorPolicy.traits;
  return html`
    <div class="sticky">
      <${Card}
        title="Policy"
        description="Its best guess, and how that has changed since you opened this page"
      >
        <${AsyncContent} state=${agent}>
          ${({ behaviorPolicy: policy, autonomy }) => html`
            <div class="row between">
              <a href=${href(["agents", agentId, "versions"])}>${`Version ${policy.version}`}</a>
              <${Badge} state=${policyState(policy, autonomy)} />
            </div>
            <${TraitBars} traits=${policy.traits} before=${initialTraits.current} />
            <p class="muted small">${newest?.reason}</p>
          `}
        <//>
      <//>
    </div>
  `;
}
