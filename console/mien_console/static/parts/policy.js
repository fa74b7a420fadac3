import { level, words } from "../lib/format.js";
import { html } from "../lib/view.js";

/** @param {{frozen?: boolean, fallenBack?: boolean, suggestion?: object} | null} policy @param {?string} autonomy */
export function stateOf(policy, autonomy) {
  if (autonomy === "off") return "learning off";
  if (policy?.frozen) return "frozen";
  if (policy?.fallenBack) return "fallen back";
  return policy?.suggestion ? "awaits approval" : "learning";
}

/** @param {{traits: Record<string, number>, before?: Record<string, number>}} props */
export const TraitBars = ({ traits, before }) => html`
  <div class="trait-bars">
    ${Object.entries(traits).map(([name, value]) => {
      const was = before?.[name] ?? value;
      return html`
        <span>${words(name)}</span>
        <progress aria-label=${name} value=${value} max="1"></progress>
        <span class=${was === value ? "muted" : "moved"}>
          ${was === value ? level(value) : `${level(was)} → ${level(value)}`}
        </span>
      `;
    })}
  </div>
`;

/** @param {{changes: {trait: string, before: number, after: number}[]}} props */
export const Changes = ({ changes }) =>
  changes.map(
    ({ trait, before, after }) => html`
      <span class="chip">${`${trait} ${level(before)} → ${level(after)}`}</span>
    `,
  );
