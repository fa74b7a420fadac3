import { call, path } from "../lib/api.js";
import { usePages } from "../lib/data.js";
import { go } from "../lib/router.js";
import { identity, may } from "../lib/session.js";
import { html } from "../lib/view.js";
import { Action, Field, Form, More } from "../parts/controls.js";
import { Card, Empty, Loaded, Page } from "../parts/layout.js";
import { TraitBars } from "../parts/policy.js";

export function Featured() {
  const feature = ({ id, description }) =>
    call("PUT", path`api/featured/${id.trim()}`, { description: description || null });
  const list = (found) => html`
    ${found.items.length === 0 &&
    html`
      <${Card}>
        <${Empty}
          title="No agent is featured"
          command=${'mien.feature_agent("tutor", description="Patient with beginners")'}
        >
          An admin can feature any agent that has no owner.
        <//>
      <//>
    `}
    <div class="gallery">
      ${found.items.map(
        (agent) => html`
          <${Offer} key=${agent.id} agent=${agent} />
        `,
      )}
    </div>
    <${More} list=${found} />
  `;
  return html`
    <${Page}
      title="Featured agents"
      about="Adopt one to get a copy with what it has learned, and nothing about its users."
    >
      ${may("administer") &&
      html`
        <details class="card">
          <summary>Feature an agent</summary>
          <${Form} save=${feature} label="Feature" done="It is featured">
            <div class="fields">
              <${Field} label="Its id" hint="Every key can then read its persona and traits.">
                <input name="id" required />
              <//>
              <${Field} label="Description"><input name="description" maxlength="2000" /><//>
            </div>
          <//>
        </details>
      `}
      <${Loaded} from=${usePages("api/featured?limit=24")}>${list}<//>
    <//>
  `;
}

/** @param {{agent: any}} props */
function Offer({ agent: { id, name, archetype, description, persona, traits } }) {
  async function adopt(values) {
    const copy = await call("POST", path`api/featured/${id}/adopt`, {
      name: values.name || null,
      ownerId: values.ownerId,
    });
    go(["agents", copy.id]);
  }
  const unfeature =
    may("administer") &&
    html`
      <${Action}
        kind="quiet"
        run=${() => call("DELETE", path`api/featured/${id}`)}
        done="It is no longer featured"
      >
        Unfeature
      <//>
    `;
  return html`
    <${Card} title=${name || id} about=${archetype} tools=${unfeature}>
      ${description &&
      html`
        <p>${description}</p>
      `}${persona &&
      html`
        <p class="muted small clamp">${persona}</p>
      `}
      <${TraitBars} traits=${traits} />
      ${may("adopt") &&
      html`
        <details>
          <summary>Adopt</summary>
          <${Form} save=${adopt} label="Make a copy" done="Adopted">
            <${Field} label="Name"><input name="name" defaultValue=${name} maxlength="200" /><//>
            ${!identity.value.ownerId &&
            html`
              <${Field} label="For the owner"><input name="ownerId" required /><//>
            `}
          <//>
        </details>
      `}
    <//>
  `;
}
