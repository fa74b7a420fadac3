// Shows a policy's state, its traits, and how they changed.

import { decimal, humanize } from "../lib/format.js";
import { html } from "../lib/view.js";

/**
 * @param {{frozen?: boolean, fallenBack?: boolean, suggestion?: object} | null} policy
 * @param {?string} autonomy
 */
export function policyState(policy, autonomy) {
  if (autonomy === "off") return "learning off";
  if (policy?.frozen) return "frozen";
  if (policy?.fallenBack) return "fallen back";
  return policy?.suggestion ? "awaits approval" : "learning";
}

/** @param {{traits: Record<string, number>, before?: Record<string, number>}} props */
export const TraitBars = ({ traits, before }) => html`
  <div class="trait-bars">
    ${Object.entries(traits).map(([name, value]) => {
      const previous = before?.[name] ?? value;
      return html`
        <span>${humanize(name)}</span>
        <progress aria-label=${name} value=${value} max="1"></progress>
        <span class=${previous === value ? "muted" : "changed"}>
          ${previous === value ? decimal(value) : `${decimal(previous)} → ${decimal(value)}`}
        </span>
      `;
    })}
  </div>
`;

/** @param {{changes: {trait: string, before: number, after: number}[]}} props */
export const TraitChanges = ({ changes }) =>
  changes.map(
    ({ trait, before, after }) => html`
      <span class="chip">${`${trait} ${decimal(before)} → ${decimal(after)}`}</span>
    `,
  );
