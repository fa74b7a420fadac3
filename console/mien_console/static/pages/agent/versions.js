import { call, path } from "../../lib/api.js";
import { LIVE, useData, useLoad, usePages } from "../../lib/data.js";
import { may } from "../../lib/session.js";
import { html, useState } from "../../lib/view.js";
import { Action, More } from "../../parts/controls.js";
import { Badge, Card, Diff, Loaded, Time } from "../../parts/layout.js";
import { Changes, TraitBars } from "../../parts/policy.js";

/** @param {{agent: any, query: import("../../lib/router.js").Query}} props */
export function Versions({ agent, query }) {
  const [open, setOpen] = useState(Number(query.version) || null);
  const linked = useData(
    query.version ? path`api/learning/agents/${agent.id}/policies/${query.version}` : null,
  ).data;
  // The list holds still while a version is open, so that its buttons don't move.
  const versions = usePages(
    path`api/learning/agents/${agent.id}/policies?limit=30`,
    open === null ? LIVE : undefined,
  );
  const withLinked = (items) =>
    linked && !items.some(({ version }) => version === linked.version) ? [linked, ...items] : items;
  const list = (found) => html`
    <ul class="list">
      ${withLinked(found.items).map(
        (version) => html`
          <li key=${version.version}>
            <button
              class="line"
              aria-expanded=${open === version.version}
              onClick=${() => setOpen(open === version.version ? null : version.version)}
            >
              <span class="row">
                <strong>${`Version ${version.version}`}</strong>
                <${Badge} state=${version.cause} />
                ${version.name &&
                html`
                  <span class="chip">${version.name}</span>
                `}
                <${Changes} changes=${version.changes} />
                <span class="push"><${Time} at=${version.createdAt} /></span>
              </span>
              <span class="muted small">${version.reason}</span>
            </button>
            ${open === version.version &&
            html`
              <${Detail}
                agent=${agent}
                version=${version}
                previous=${found.items.find((each) => each.version < version.version)}
                onDone=${() => setOpen(null)}
              />
            `}
          </li>
        `,
      )}
    </ul>
    <${More} list=${found} />
  `;
  return html`
    <${Card} title="Versions" about="Open one to see what it changed, or to serve it again">
      <${Loaded} from=${versions}>${list}<//>
    <//>
  `;
}

/** @param {{agent: any, version: any, previous?: any, onDone: () => void}} props */
function Detail({ agent, version, previous, onDone }) {
  const before = {
    ...version.traits,
    ...Object.fromEntries(version.changes.map((each) => [each.trait, each.before])),
  };
  const compile = (traits) => {
    const known = Object.entries(traits).filter(([name]) => name in agent.traits);
    return call("POST", path`api/agents/${agent.id}/preview`, {
      traits: Object.fromEntries(known),
    });
  };
  const prompts = useLoad(`${version.version}`, () =>
    Promise.all([before, version.traits].map(compile)),
  );
  const [pinned, wasPinned] = [version, previous ?? version].map(({ pins }) => pinsIn(pins));
  const rollBack = () =>
    call("POST", path`api/learning/agents/${agent.id}/rollback`, { version: version.version }).then(
      onDone,
    );
  return html`
    <div class="stack inset">
      <div class="columns narrow-first">
        <${TraitBars} traits=${version.traits} before=${before} />
        <${Loaded} from=${prompts}>
          ${(both) => {
            const [old, now] = both.map(({ stylePrompt }) =>
              stylePrompt.split(/(?<=[.!?])\s+/).filter(Boolean),
            );
            return html`
              <${Diff} lines=${difference([...old, ...wasPinned], [...now, ...pinned])} />
            `;
          }}
        <//>
      </div>
      <div class="row between">
        <span class="muted small">Against the version before it, in today's wording.</span>
        ${may("steer") &&
        html`
          <${Action}
            run=${rollBack}
            done=${`Rolled back to version ${version.version}`}
            confirm=${`Serve version ${version.version} to everyone, until you resume learning?`}
          >
            Roll back to this
          <//>
        `}
      </div>
    </div>
  `;
}

/** @param {any} pins @returns {string[]} */
function pinsIn({ ruleSet, route, adapter, choiceModels }) {
  return [
    ruleSet !== null && `Pinned: rule set ${ruleSet}`,
    adapter
      ? `Pinned: ${adapter.name}@${adapter.version}`
      : route && `Pinned: ${route.model ?? "the model"} at ${route.provider}`,
    ...Object.entries(choiceModels).map(
      ([choice, { name, version }]) => `Pinned: ${name}@${version} for ${choice}`,
    ),
  ].filter(Boolean);
}

/** Traits keep their order in a prompt, so no line ever moves. @param {string[]} old @param {string[]} now */
function difference(old, now) {
  const [lines, rest] = [[], [...old]];
  for (const line of [...now, null]) {
    while (rest.length && (line === null || !now.includes(rest[0]))) lines.push(`-${rest.shift()}`);
    if (line !== null) lines.push(rest[0] === line ? ` ${rest.shift()}` : `+${line}`);
  }
  return lines;
}
