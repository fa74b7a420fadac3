import { ago, number, words } from "../lib/format.js";
import { html, useEffect } from "../lib/view.js";

/** @param {{title: string, about?: any, tools?: any, children?: any}} props */
export function Page({ title, about, tools, children }) {
  useEffect(() => void (document.title = `${title} · Mien`), [title]);
  return html`
    <header class="page-head">
      <div>
        <h1>${title}</h1>
        ${about &&
        html`
          <div class="about">${about}</div>
        `}
      </div>
      ${tools &&
      html`
        <div class="row">${tools}</div>
      `}
    </header>
    ${children}
  `;
}

/** @param {{title?: any, about?: any, tools?: any, children?: any}} props */
export const Card = ({ title, about, tools, children }) => html`
  <section class="card">
    ${title &&
    html`
      <header>
        <div>
          <h2>${title}</h2>
          ${about &&
          html`
            <p class="muted small">${about}</p>
          `}
        </div>
        ${tools &&
        html`
          <div class="row">${tools}</div>
        `}
      </header>
    `}
    ${children}
  </section>
`;

/** @param {{label: string, value: any, note?: any}} props */
export const Stat = ({ label, value, note }) => html`
  <div class="card stat">
    <span class="muted">${label}</span>
    <strong>${value}</strong>
    <span class="muted small">${note}</span>
  </div>
`;

const TONES = {
  good: ["learning", "passed", "promoted", "finished", "served", "counted"],
  bad: ["failed", "serious", "stopped", "rolled_back", "rollback", "fallback", "fallen back"],
  warn: ["warning", "frozen", "too little evidence", "draft", "unmatched", "awaits approval"],
  info: ["running", "queued", "promotion", "experiment"],
};

/** @param {{state: string}} props */
export function Badge({ state }) {
  const tone = Object.keys(TONES).find((each) => TONES[each].includes(state)) ?? "";
  return html`
    <span class="badge ${tone}">${words(state)}</span>
  `;
}

/** @param {{at: string}} props */
export const Time = ({ at }) => html`
  <time class="muted small" datetime=${at} title=${new Date(at).toLocaleString()}>${ago(at)}</time>
`;

/** One of Mien's own messages, in which backticks mark code. @param {{text: string}} props */
export const Prose = ({ text }) =>
  text.split("`").map((part, at) =>
    at % 2
      ? html`
          <code>${part}</code>
        `
      : part,
  );

/** @param {{title: string, command?: string, children?: any}} props */
export const Empty = ({ title, command, children }) => html`
  <div class="empty">
    <strong>${title}</strong>
    ${children &&
    html`
      <p class="muted">${children}</p>
    `}
    ${command &&
    html`
      <pre tabindex="0"><code>${command}</code></pre>
    `}
  </div>
`;

/** @param {{from: import("../lib/data.js").Loading, children: (data: any) => any}} props */
export function Loaded({ from: { data, error }, children }) {
  const isGone = data === undefined || error?.status === 404;
  if (isGone && !error)
    return html`
      <div class="skeleton" aria-busy="true"></div>
    `;
  return html`
    ${error &&
    html`
      <p class="notice bad" role="alert">
        <${Prose} text=${error.message} />
        ${!isGone && ". This is the last that was seen."}
      </p>
    `}${!isGone && children(data)}
  `;
}

/** @param {{has: number, needs: number, what: string}} props */
export const Meter = ({ has, needs, what }) => html`
  <label class="meter">
    <span class="small">${`${number(has)} of ${number(needs)} ${what}`}</span>
    <progress value=${Math.min(has, needs)} max=${needs}></progress>
  </label>
`;

/**
 * On a phone each row becomes a block, with its headings beside its cells.
 * @template T
 * @param {{rows: T[], columns: Record<string, (row: T) => any>}} props
 */
export const Table = ({ rows, columns }) => html`
  <table>
    <thead>
      <tr>
        ${Object.keys(columns).map(
          (name) => html`
            <th scope="col">${name}</th>
          `,
        )}
      </tr>
    </thead>
    <tbody>
      ${rows.map(
        (row) => html`
          <tr>
            ${Object.entries(columns).map(
              ([name, cell]) => html`
                <td data-label=${name}><div>${cell(row)}</div></td>
              `,
            )}
          </tr>
        `,
      )}
    </tbody>
  </table>
`;

/** @param {{lines: string[]}} props Each starts with +, - or a space. */
export const Diff = ({ lines }) => html`
  <div class="diff">
    ${lines.map((line) =>
      line[0] === "+"
        ? html`
            <ins>${line.slice(1)}</ins>
          `
        : line[0] === "-"
          ? html`
              <del>${line.slice(1)}</del>
            `
          : html`
              <span>${line}</span>
            `,
    )}
  </div>
`;
