// The Review queue page: score and correct one reply at a time.

import { callApi, withQuery } from "../lib/api.js";
import { useApi } from "../lib/data.js";
import { identity } from "../lib/session.js";
import { navigate } from "../lib/router.js";
import { html, useEffect, useRef, useState } from "../lib/view.js";
import { AgentPage } from "../components/agent-picker.js";
import { Field, Form, Select } from "../components/controls.js";
import { Interaction } from "../components/conversation.js";
import { Card, EmptyState, AsyncContent, Page, Time } from "../components/layout.js";

const TITLE = "Review queue";
const DESCRIPTION = "The replies most worth a second opinion. You see nobody else's rating.";
const SCORES = ["Bad", "Poor", "Neither", "Good", "Excellent"];

/** @param {{segments: string[]}} props */
export function Reviews({ segments: [agentId] }) {
  const { ownerId, reviewerId, agentIds } = identity.value;
  const [name, setName] = useState(localStorage.getItem("mien.reviewer") ?? "console");
  if (ownerId)
    return html`
      <${AgentPage} page="reviews" title=${TITLE} description=${DESCRIPTION} agentId=${agentId}>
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
  const actions = html`
    ${agentIds?.length > 1 &&
    html`
      <${Select}
        aria-label="Agent"
        options=${Object.fromEntries(agentIds.map((each) => [each, each]))}
        selected=${id}
        onChange=${({ target }) => navigate(["reviews", target.value])}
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
    <${Page} title=${TITLE} description=${DESCRIPTION} actions=${actions}>
      <${Queue} agentId=${id} name=${reviewerId ? undefined : name} />
    <//>
  `;
}

/** @param {{agentId?: string, name?: string}} props `name` is the reviewer, if the key has none. */
function Queue({ agentId, name }) {
  const [handledIds, setHandledIds] = useState([]);
  const queue = useApi(
    withQuery("api/feedback/reviews/queue?limit=50", { agentId, reviewerId: name }),
  );
  return html`
    <${AsyncContent} state=${queue}>
      ${({ items }) => {
        const remaining = items.filter((each) => !handledIds.includes(each.interactionId));
        if (!remaining.length) {
          const title = items.length ? "You have skipped the rest" : "Nothing to review";
          return html`
            <${Card}>
              <${EmptyState}
                title=${title}
                command="mien keys create --role reviewer --reviewer NAME"
              >
                Replies come here once their text is reported, as the gateway does. Give each
                reviewer a key of their own.
              <//>
            <//>
          `;
        }
        const advance = () => setHandledIds([...handledIds, remaining[0].interactionId]);
        return html`
          <${Review}
            key=${remaining[0].interactionId}
            item=${remaining[0]}
            name=${name}
            shouldFocus=${handledIds.length > 0}
            onNext=${advance}
          />
        `;
      }}
    <//>
  `;
}

/** @param {{item: any, name?: string, shouldFocus: boolean, onNext: () => void}} props */
function Review({ item, name, shouldFocus, onNext }) {
  const scores = useRef();
  useEffect(() => void (shouldFocus && scores.current.querySelector("input").focus()), []);
  async function save({ score, comment, correction }) {
    const { agentId, interactionId } = item;
    const rater = name && { source: "reviewer", userId: name };
    await callApi("POST", "api/feedback", {
      agentId,
      interactionId,
      ...rater,
      score: Number(score),
      comment: comment || null,
      correction: correction || null,
    });
    onNext();
  }
  return html`
    <div class="columns wide-first">
      <${Card}
        title=${item.agentId}
        actions=${html`
          <${Time} at=${item.createdAt} />
        `}
      >
        <div class="chat"><${Interaction} interaction=${item} showHistory isHighlighted /></div>
      <//>
      <div class="sticky">
        <${Card} title="Your review">
          <${Form}
            save=${save}
            label="Send review"
            successMessage="Review saved"
            actions=${html`
              <button type="button" onClick=${onNext}>Skip</button>
            `}
          >
            <div ref=${scores} class="scores" role="radiogroup" aria-label="Score">
              ${SCORES.map(
                (label, index) => html`
                  <label>
                    <input type="radio" name="score" value=${index + 1} required />
                    <strong>${index + 1}</strong>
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
