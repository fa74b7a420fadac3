import { call, withQuery } from "../lib/api.js";
import { useData } from "../lib/data.js";
import { identity } from "../lib/session.js";
import { go } from "../lib/router.js";
import { html, useEffect, useRef, useState } from "../lib/view.js";
import { AgentPage } from "../parts/agent-picker.js";
import { Field, Form, Select } from "../parts/controls.js";
import { Exchange } from "../parts/conversation.js";
import { Card, Empty, Loaded, Page, Time } from "../parts/layout.js";

const TITLE = "Review queue";
const ABOUT = "The replies most worth a second opinion. You see nobody else's rating.";
const SCORES = ["Bad", "Poor", "Neither", "Good", "Excellent"];

/** @param {{parts: string[]}} props */
export function Reviews({ parts: [agentId] }) {
  const { ownerId, reviewerId, agentIds } = identity.value;
  const [name, setName] = useState(localStorage.getItem("mien.reviewer") ?? "console");
  if (ownerId)
    return html`
      <${AgentPage} page="reviews" title=${TITLE} about=${ABOUT} agentId=${agentId}>
        ${(id) => html`
          <${Queue} agentId=${id} />
        `}
      <//>
    `;

  function rename({ target }) {
    localStorage.setItem("mien.reviewer", target.value.trim() || "console");
    setName(localStorage.getItem("mien.reviewer"));
  }
  const id = agentId ?? agentIds?.[0];
  const tools = html`
    ${agentIds?.length > 1 &&
    html`
      <${Select}
        aria-label="Agent"
        options=${Object.fromEntries(agentIds.map((each) => [each, each]))}
        chosen=${id}
        onChange=${({ target }) => go(["reviews", target.value])}
      />
    `}
    ${!reviewerId &&
    html`
      <label class="picker">
        <span class="muted">Reviewing as</span>
        <input defaultValue=${name} maxlength="200" onChange=${rename} />
      </label>
    `}
  `;
  return html`
    <${Page} title=${TITLE} about=${ABOUT} tools=${tools}>
      <${Queue} agentId=${id} name=${reviewerId ? undefined : name} />
    <//>
  `;
}

/** @param {{agentId?: string, name?: string}} props `name` is for a key that names no reviewer. */
function Queue({ agentId, name }) {
  const [passed, setPassed] = useState([]);
  const queue = useData(
    withQuery("api/feedback/reviews/queue?limit=50", { agentId, reviewerId: name }),
  );
  return html`
    <${Loaded} from=${queue}>
      ${({ items }) => {
        const left = items.filter((each) => !passed.includes(each.interactionId));
        if (!left.length) {
          const title = items.length ? "You have skipped the rest" : "Nothing to review";
          return html`
            <${Card}>
              <${Empty} title=${title} command="mien keys create --role reviewer --reviewer NAME">
                Replies come here once their text is reported, as the gateway does. Give each
                reviewer a key of their own.
              <//>
            <//>
          `;
        }
        const pass = () => setPassed([...passed, left[0].interactionId]);
        return html`
          <${Review}
            key=${left[0].interactionId}
            item=${left[0]}
            name=${name}
            isNext=${passed.length > 0}
            onPass=${pass}
          />
        `;
      }}
    <//>
  `;
}

/** @param {{item: any, name?: string, isNext: boolean, onPass: () => void}} props */
function Review({ item, name, isNext, onPass }) {
  const scores = useRef();
  useEffect(() => void (isNext && scores.current.querySelector("input").focus()), []);
  async function save({ score, comment, correction }) {
    const { agentId, interactionId } = item;
    const rater = name && { source: "reviewer", userId: name };
    await call("POST", "api/feedback", {
      agentId,
      interactionId,
      ...rater,
      score: Number(score),
      comment: comment || null,
      correction: correction || null,
    });
    onPass();
  }
  return html`
    <div class="columns wide-first">
      <${Card}
        title=${item.agentId}
        tools=${html`
          <${Time} at=${item.createdAt} />
        `}
      >
        <div class="chat"><${Exchange} interaction=${item} isWhole isMarked /></div>
      <//>
      <div class="sticky">
        <${Card} title="Your review">
          <${Form}
            save=${save}
            label="Send review"
            done="Review saved"
            tools=${html`
              <button type="button" onClick=${onPass}>Skip</button>
            `}
          >
            <div ref=${scores} class="scores" role="radiogroup" aria-label="Score">
              ${SCORES.map(
                (label, at) => html`
                  <label>
                    <input type="radio" name="score" value=${at + 1} required />
                    <strong>${at + 1}</strong>
                    <span class="small">${label}</span>
                  </label>
                `,
              )}
            </div>
            <${Field} label="Comment"><textarea name="comment" rows="2" /><//>
            <${Field} label="What it should have said" hint="A correction becomes training data.">
              <textarea name="correction" rows="3" />
            <//>
          <//>
        <//>
      </div>
    </div>
  `;
}
