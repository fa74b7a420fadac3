// An agent's Persona tab: edit the persona, or have a model propose a richer one.

import { callApi, path } from "../../lib/api.js";
import { useApi } from "../../lib/data.js";
import { hasRight } from "../../lib/session.js";
import { html } from "../../lib/view.js";
import { ActionButton, Field, Form } from "../../components/controls.js";
import { Interaction } from "../../components/conversation.js";
import { Card, AsyncContent } from "../../components/layout.js";
import { TraitBars } from "../../components/policy.js";

/** @param {{agent: any}} props */
export function Persona({ agent }) {
  const save = ({ name, persona }) =>
    callApi("PATCH", path`api/agents/${agent.id}`, {
      name: name || null,
      persona: persona || null,
    });
  return html`
    <div class="columns">
      <div class="stack">
        <${Card}
          title="Persona"
          description="It opens every prompt, and learning never rewrites it"
        >
          <${Form}
            key=${JSON.stringify([agent.name, agent.persona])}
            save=${save}
            label=${hasRight("steer") && "Save persona"}
            successMessage="Saved"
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
          <${Card} title="Sample dialogues" description="Kept as training data">
            <${Dialogues} source=${agent} />
          <//>
        `}
      </div>
      ${hasRight("steer") &&
      html`
        <${Enrichment} agent=${agent} />
      `}
    </div>
  `;
}

/** @param {{source: {sampleDialogues: {user: string, assistant: string}[]}}} props */
const Dialogues = ({ source }) => html`
  <div class="chat">
    ${source.sampleDialogues.map(
      ({ user, assistant }) => html`
        <${Interaction}
          interaction=${{ messages: [{ role: "user", content: user }], reply: assistant }}
        />
      `,
    )}
  </div>
`;

/** @param {{agent: any}} props */
function Enrichment({ agent }) {
  const url = path`api/agents/${agent.id}/enrichment`;
  const proposalState = useApi(url);
  const propose = ({ hint }) => callApi("POST", url, { hint: hint || null });
  const accept = ({ backstory }) =>
    callApi("PATCH", url, { backstory }).then(() => callApi("POST", `${url}/accept`));
  const discard = html`
    <${ActionButton} run=${() => callApi("DELETE", url)} successMessage="Discarded">Discard<//>
  `;
  const proposalForm = (proposal) => html`
    <${Form}
      key=${proposal.createdAt}
      save=${accept}
      label="Accept"
      successMessage="The persona is enriched"
      actions=${discard}
    >
      <${Field}
        label="Backstory"
        hint=${`Proposed by ${proposal.model}. It is added after your persona.`}
      >
        <textarea name="backstory" rows="5" maxlength="4000" defaultValue=${proposal.backstory} />
      <//>
      <${TraitBars} traits=${proposal.traits} before=${agent.traits} />
      <${Dialogues} source=${proposal} />
    <//>
  `;
  return html`
    <${Card}
      title="Enrichment"
      description="The agent's model proposes a backstory, traits and dialogues. Nothing changes until you accept."
    >
      ${proposalState.error?.status === 404
        ? html`
            <${Form} save=${propose} label="Propose" successMessage="A proposal is ready">
              <${Field} label="Anything that it should know or avoid">
                <textarea name="hint" rows="3" maxlength="2000" />
              <//>
            <//>
          `
        : html`
            <${AsyncContent} state=${proposalState}>${proposalForm}<//>
          `}
    <//>
  `;
}
