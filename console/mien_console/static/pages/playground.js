import { call, path, send } from "../lib/api.js";
import { LIVE, useData, useLoad } from "../lib/data.js";
import { href } from "../lib/router.js";
import { html, useEffect, useRef, useState } from "../lib/view.js";
import { AgentPage } from "../parts/agent-picker.js";
import { Action } from "../parts/controls.js";
import { Bubble } from "../parts/conversation.js";
import { Badge, Card, Empty, Loaded, Prose } from "../parts/layout.js";
import { TraitBars, stateOf } from "../parts/policy.js";

const REASONS = "too_long,too_short,too_formal,too_casual,too_silly,too_serious,too_cold,too_blunt";
const MESSAGES_SENT = 19;
const LONGEST_MESSAGE = 16000;

const loadWidget = () => import(new URL("widget.js", document.baseURI).href);

/** @param {{parts: string[]}} props */
export function Playground({ parts: [agentId] }) {
  const widget = useLoad("widget", loadWidget);
  return html`
    <${AgentPage}
      page="playground"
      title="Playground"
      about="Chat, rate, and watch the policy move. Ratings here are real, and count as the owner's."
      agentId=${agentId}
    >
      ${(id) => html`
        <div class="columns wide-first">
          <${Loaded} from=${widget}>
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
  const change = (turn, changes) => {
    Object.assign(turn, changes);
    setChat((last) => ({ ...last }));
  };
  const add = (turn) => setChat((last) => ({ ...last, turns: [...last.turns, turn] }));
  const isAnswering = chat.turns.some(
    (turn) => turn.response && turn.reply === undefined && !turn.problem,
  );
  useEffect(
    () => void (chat.turns.length && composer.current.scrollIntoView({ block: "nearest" })),
    [chat],
  );

  function onSubmit(event) {
    event.preventDefault();
    if (isAnswering) return;
    const said = new FormData(event.currentTarget).get("message");
    const earlier = chat.turns
      .filter((turn) => turn.reply)
      .flatMap((turn) => [
        { role: "user", content: turn.said },
        { role: "assistant", content: turn.reply.slice(0, LONGEST_MESSAGE) },
      ]);
    const messages = [...earlier, { role: "user", content: said }].slice(-MESSAGES_SENT);
    add({ said, response: send("POST", `${base}/chat`, { conversationId: chat.id, messages }) });
    event.currentTarget.reset();
  }
  const drawStyle = async () =>
    add({ decision: await call("POST", `${base}/decisions`, { conversationId: chat.id }) });

  const exchange = (turn) =>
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
          <${Bubble} role="user"><div class="said">${turn.said}</div><//>
          <${Bubble} role="assistant">
            <mien-reply
              response=${turn.response}
              reasons=${REASONS}
              onmien-done=${({ detail }) => change(turn, { reply: detail.text })}
              onmien-error=${({ detail }) =>
                turn.reply === undefined && change(turn, { problem: detail.message })}
            />
            ${turn.problem &&
            html`
              <p class="muted small">
                <${Prose} text=${`${turn.problem}. You can still rate a style.`} />
              </p>
            `}
          <//>
        `;
  const tools = html`
    <${Action} run=${drawStyle}>Rate a style<//>
    <button onClick=${() => setChat(newChat())}>New chat</button>
  `;
  return html`
    <${Card} title="Chat" tools=${tools}>
      <div class="chat tall" key=${chat.id}>
        ${chat.turns.length
          ? chat.turns.map(exchange)
          : html`
              <${Empty} title="Say something">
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
          maxlength=${LONGEST_MESSAGE}
          required
        />
        <button class="primary" aria-disabled=${isAnswering}>Send</button>
      </form>
    <//>
  `;
}

/** @param {{agentId: string}} props */
function Policy({ agentId }) {
  const agent = useData(path`api/agents/${agentId}`, LIVE / 2);
  const newest = useData(path`api/learning/agents/${agentId}/policies?limit=1`, LIVE / 2).data
    ?.items[0];
  const atFirst = useRef();
  atFirst.current ??= agent.data?.behaviorPolicy.traits;
  return html`
    <div class="sticky">
      <${Card} title="Policy" about="Its best guess, and how that has moved since you came">
        <${Loaded} from=${agent}>
          ${({ behaviorPolicy: policy, autonomy }) => html`
            <div class="row between">
              <a href=${href(["agents", agentId, "versions"])}>${`Version ${policy.version}`}</a>
              <${Badge} state=${stateOf(policy, autonomy)} />
            </div>
            <${TraitBars} traits=${policy.traits} before=${atFirst.current} />
            <p class="muted small">${newest?.reason}</p>
          `}
        <//>
      <//>
    </div>
  `;
}
