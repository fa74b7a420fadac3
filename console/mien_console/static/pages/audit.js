import { call, withQuery } from "../lib/api.js";
import { counted, number, words } from "../lib/format.js";
import { href } from "../lib/router.js";
import { html, useLayoutEffect, useState } from "../lib/view.js";
import { Badge, Card, Empty, Loaded, Page, Prose } from "../parts/layout.js";

const FIRST_PAGE = 5;
const LATER_PAGES = 25;
const AGENTS_SHOWN = 8;

export function Audit() {
  const [run, setRun] = useState(0);
  const audit = useAudit(run);
  const body = ({ findings, agents, isDone }) => {
    const groups = Map.groupBy(findings, ({ severity, check }) => `${severity} ${check}`);
    const serious = findings.filter(({ severity }) => severity === "serious").length;
    const found = `${counted(findings.length, "finding")}, ${number(serious)} serious`;
    return html`
      <p class="muted" role="status">
        ${isDone
          ? `Checked ${counted(agents, "agent")}: ${found}.`
          : `Checking… ${counted(agents, "agent")} so far: ${found}.`}
      </p>
      ${isDone &&
      !findings.length &&
      html`
        <${Card}>
          <${Empty} title="All is well" command="mien audit">
            The same audit exits with 1 on a serious finding, so it suits a cron job.
          <//>
        <//>
      `}
      ${[...groups.keys()].sort().map(
        (key) => html`
          <${Group} key=${key} findings=${groups.get(key)} />
        `,
      )}
    `;
  };
  return html`
    <${Page}
      title="Audit"
      about="What goes wrong without an error."
      tools=${html`
        <button onClick=${() => setRun(run + 1)}>Check again</button>
      `}
    >
      <${Loaded} from=${audit}>${body}<//>
    <//>
  `;
}

/** Findings are shown as each page of agents is checked. @param {number} run */
function useAudit(run) {
  const [state, setState] = useState({});
  useLayoutEffect(() => {
    let isCurrent = true;
    async function check() {
      let [data, cursor] = [{ findings: [], agents: 0 }, null];
      while (isCurrent && !data.isDone) {
        const page = await call(
          "GET",
          withQuery("api/learning/audit", { cursor, limit: cursor ? LATER_PAGES : FIRST_PAGE }),
        );
        cursor = page.nextCursor;
        data = {
          findings: [...data.findings, ...page.items],
          agents: data.agents + page.agents,
          isDone: !cursor,
        };
        if (isCurrent) setState({ data });
      }
    }
    setState({});
    check().catch((error) => isCurrent && setState((last) => ({ ...last, error })));
    return () => void (isCurrent = false);
  }, [run]);
  return state;
}

/** @param {{findings: any[]}} props They are of one check. */
function Group({ findings }) {
  const [isWhole, setWhole] = useState(false);
  const [{ check, severity, remedy }] = findings;
  const hidden = isWhole ? 0 : Math.max(0, findings.length - AGENTS_SHOWN);
  return html`
    <${Card}
      title=${html`
        <span class="row">
          ${words(check)}
          <${Badge} state=${severity} />
        </span>
      `}
      about=${html`
        <${Prose} text=${`${remedy}.`} />
      `}
    >
      <ul class="list">
        ${findings.slice(0, findings.length - hidden).map(
          ({ agentId, summary, count, examples }) => html`
            <li class="stack tight">
              <div class="row">
                ${agentId &&
                html`
                  <a href=${href(["agents", agentId])}>${agentId}</a>
                `}
                <span><${Prose} text=${summary} /></span>
              </div>
              <div class="row">
                ${examples.map(
                  (example) => html`
                    <code>${example}</code>
                  `,
                )}
                ${count > examples.length &&
                examples.length > 0 &&
                html`
                  <span class="muted small">${`of ${number(count)}`}</span>
                `}
              </div>
            </li>
          `,
        )}
      </ul>
      ${hidden > 0 &&
      html`
        <div class="more">
          <button onClick=${() => setWhole(true)}>${`Show ${number(hidden)} more`}</button>
        </div>
      `}
    <//>
  `;
}
