import { textOf, words } from "../lib/format.js";
import { html } from "../lib/view.js";

/** @param {{role: string, children: any, isMarked?: boolean}} props */
export const Bubble = ({ role, children, isMarked }) => html`
  <div class="bubble ${role === "user" ? "user" : ""} ${isMarked ? "marked" : ""}">
    <span class="who">${role === "assistant" ? "Agent" : words(role || "?")}</span>
    ${children}
  </div>
`;

/**
 * One reply, after the messages that it answers.
 * @param {{interaction: any, isWhole?: boolean, isMarked?: boolean, partId?: string}} props
 *   Unless `isWhole`, only the last message is shown.
 */
export function Exchange({
  interaction: { messages, steps, items, reply, ending },
  isWhole,
  isMarked,
  partId,
}) {
  const parts = (title, list) =>
    list?.length > 0 &&
    html`
      <ol class="steps" aria-label=${title}>
        ${list.map(
          ({ id, text }) => html`
            <li class=${id === partId ? "marked" : ""}>
              <code>${id}</code>
              ${` ${text ?? ""}`}
            </li>
          `,
        )}
      </ol>
    `;
  return html`
    ${(messages ?? []).slice(isWhole ? 0 : -1).map(
      ({ role, content }) => html`
        <${Bubble} role=${role}><div class="said">${textOf(content)}</div><//>
      `,
    )}
    <${Bubble} role="assistant" isMarked=${isMarked}>
      ${parts("Steps", steps)}
      ${reply
        ? html`
            <div class="said">${reply}</div>
          `
        : html`
            <em class="muted">Its text was not reported.</em>
          `}
      ${parts("Items", items)}
      ${ending &&
      ending !== "complete" &&
      html`
        <span class="badge warn">${words(ending)}</span>
      `}
    <//>
  `;
}
