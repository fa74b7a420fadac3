import { call, path } from "../../lib/api.js";
import { useData } from "../../lib/data.js";
import { may } from "../../lib/session.js";
import { html } from "../../lib/view.js";
import { Action, Field, Form } from "../../parts/controls.js";
import { Exchange } from "../../parts/conversation.js";
import { Card, Loaded } from "../../parts/layout.js";
import { TraitBars } from "../../parts/policy.js";

/** @param {{agent: any}} props */
export function Persona({ agent }) {
  const save = ({ name, persona }) =>
    call("PATCH", path`api/agents/${agent.id}`, { name: name || null, persona: persona || null });
  return html`
    <div class="columns">
      <div class="stack">
        <${Card} title="Persona" about="It opens every prompt, and learning never rewrites it">
          <${Form}
            key=${JSON.stringify([agent.name, agent.persona])}
            save=${save}
            label=${may("steer") && "Save persona"}
            done="Saved"
          >
            <${Field} label="Name">
              <input name="name" maxlength="200" defaultValue=${agent.name} />
            <//>
            <${Field} label="Persona">
              <textarea name="persona" rows="10" defaultValue=${agent.persona} />
            <//>
          <//>
        <//>
        ${agent.sampleDialogues.length > 0 &&
        html`
          <${Card} title="Sample dialogues" about="Kept as training data">
            <${Dialogues} of=${agent} />
          <//>
        `}
      </div>
      ${may("steer") &&
      html`
        <${Enrichment} agent=${agent} />
      `}
    </div>
  `;
}

/** @param {{of: {sampleDialogues: {user: string, assistant: string}[]}}} props */
const Dialogues = ({ of }) => html`
  <div class="chat">
    ${of.sampleDialogues.map(
      ({ user, assistant }) => html`
        <${Exchange}
          interaction=${{ messages: [{ role: "user", content: user }], reply: assistant }}
        />
      `,
    )}
  </div>
`;

/** @param {{agent: any}} props */
function Enrichment({ agent }) {
  const url = path`api/agents/${agent.id}/enrichment`;
  const waiting = useData(url);
  const propose = ({ hint }) => call("POST", url, { hint: hint || null });
  const accept = ({ backstory }) =>
    call("PATCH", url, { backstory }).then(() => call("POST", `${url}/accept`));
  const discard = html`
    <${Action} run=${() => call("DELETE", url)} done="Discarded">Discard<//>
  `;
  const proposal = (found) => html`
    <${Form}
      key=${found.createdAt}
      save=${accept}
      label="Accept"
      done="The persona is enriched"
      tools=${discard}
    >
      <${Field}
        label="Backstory"
        hint=${`Proposed by ${found.model}. It is added after your persona.`}
      >
        <textarea name="backstory" rows="5" maxlength="4000" defaultValue=${found.backstory} />
      <//>
      <${TraitBars} traits=${found.traits} before=${agent.traits} />
      <${Dialogues} of=${found} />
    <//>
  `;
  return html`
    <${Card}
      title="Enrichment"
      about="The agent's model proposes a backstory, traits and dialogues. Nothing changes until you accept."
    >
      ${waiting.error?.status === 404
        ? html`
            <${Form} save=${propose} label="Propose" done="A proposal is ready">
              <${Field} label="Anything that it should know or avoid">
                <textarea name="hint" rows="3" maxlength="2000" />
              <//>
            <//>
          `
        : html`
            <${Loaded} from=${waiting}>${proposal}<//>
          `}
    <//>
  `;
}
