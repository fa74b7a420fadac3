import { refresh } from "../lib/data.js";
import { Signal } from "../lib/signal.js";
import { html, useEffect, useRef, useState } from "../lib/view.js";
import { Prose } from "./layout.js";

const REDRAWN_AFTER = 500;

const toast = new Signal(null);
const question = new Signal(null);

/** @param {string} text @param {boolean} [isError] It stays until it is closed. */
export const tell = (text, isError = false) => toast.set({ text, isError });

/** An action may take away the control that was used, and a keyboard would start from the top. */
function keepFocusInPage() {
  if (document.activeElement === document.body)
    document.querySelector("main")?.focus({ preventScroll: true });
}

/** @param {string | undefined} done @returns {[boolean, (work: () => Promise<any>) => Promise<void>]} */
function useWork(done) {
  const [isBusy, setBusy] = useState(false);
  async function run(work) {
    if (isBusy) return;
    setBusy(true);
    toast.set(null);
    try {
      await work();
      if (done) {
        tell(done);
        refresh();
      }
    } catch (error) {
      tell(error.message, true);
    }
    setBusy(false);
    setTimeout(keepFocusInPage, REDRAWN_AFTER);
  }
  return [isBusy, run];
}

/**
 * A button that calls Mien. With `done`, it says so and has the page read again.
 * @param {{run: () => Promise<any>, done?: string, confirm?: string, kind?: string, children: any}} props
 */
export function Action({ run, done, confirm, kind, children }) {
  const [isBusy, start] = useWork(done);
  const act = () => start(run);
  const onClick = () => (confirm ? question.set({ text: confirm, label: children, act }) : act());
  return html`
    <button type="button" class=${kind} aria-disabled=${isBusy} onClick=${onClick}>
      ${children}
    </button>
  `;
}

/** @param {{save: (values: Record<string, string>) => Promise<any>, label?: string, done?: string, tools?: any, children: any}} props */
export function Form({ save, label, done, tools, children }) {
  const [isBusy, start] = useWork(done);
  function onSubmit(event) {
    event.preventDefault();
    const values = Object.fromEntries(new FormData(event.currentTarget));
    start(() => save(values));
  }
  return html`
    <form class="stack" onSubmit=${onSubmit}>
      <fieldset class="stack" disabled=${!label}>${children}</fieldset>
      ${label &&
      html`
        <div class="row">
          <button class="primary" aria-disabled=${isBusy}>${label}</button>
          ${tools}
        </div>
      `}
    </form>
  `;
}

/** @param {{label: string, hint?: string, children: any}} props */
export const Field = ({ label, hint, children }) => html`
  <label class="field">
    <span>${label}</span>
    ${children}${hint &&
    html`
      <small class="muted">${hint}</small>
    `}
  </label>
`;

/** @param {{options: Record<string, string>, chosen?: string} & Record<string, any>} props */
export const Select = ({ options, chosen, ...rest }) => html`
  <select ...${rest}>
    ${Object.entries(options).map(
      ([value, label]) => html`
        <option value=${value} defaultSelected=${value === chosen}>${label}</option>
      `,
    )}
  </select>
`;

/** @param {{label: string, options: Record<string, string>, value: string, onChange: (value: string) => void}} props */
export const Segments = ({ label, options, value, onChange }) => html`
  <div class="segments" role="group" aria-label=${label}>
    ${Object.entries(options).map(
      ([each, text]) => html`
        <button aria-pressed=${each === value} onClick=${() => onChange(each)}>${text}</button>
      `,
    )}
  </div>
`;

/** @param {{label: string, value?: string, onSearch: (text: string) => void}} props */
export function Search({ label, value, onSearch }) {
  const timer = useRef();
  useEffect(() => () => clearTimeout(timer.current), []);
  function onInput({ target }) {
    clearTimeout(timer.current);
    timer.current = setTimeout(() => onSearch(target.value.trim()), 250);
  }
  return html`
    <input
      type="search"
      aria-label=${label}
      placeholder=${label}
      maxlength="200"
      defaultValue=${value}
      onInput=${onInput}
    />
  `;
}

/** @param {{list: {more?: () => Promise<void>}, label?: string}} props */
export const More = ({ list, label = "Show more" }) =>
  list.more &&
  html`
    <div class="more"><${Action} run=${list.more}>${label}<//></div>
  `;

/** The toast, and the dialog that confirms an action. */
export function Overlays() {
  const [shown, asked, dialog] = [toast.use(), question.use(), useRef()];
  useEffect(() => {
    const timer = shown && !shown.isError && setTimeout(() => toast.set(null), 4000);
    return () => clearTimeout(timer);
  }, [shown]);
  useEffect(() => () => toast.set(null), []); // the next key's holder is not to read it
  useEffect(() => void (asked && dialog.current.showModal()), [asked]);
  const answer = (isYes) => () => {
    dialog.current.close();
    if (isYes) asked.act();
  };
  return html`
    <div class="toasts" role="status">
      ${shown &&
      html`
        <div class="toast ${shown.isError ? "bad" : ""}">
          <span><${Prose} text=${shown.text} /></span>
          <button class="quiet" aria-label="Close" onClick=${() => toast.set(null)}>×</button>
        </div>
      `}
    </div>
    <dialog ref=${dialog} aria-label="Confirm">
      ${asked &&
      html`
        <p>${asked.text}</p>
        <div class="row end">
          <button onClick=${answer(false)}>Cancel</button>
          <button class="primary" onClick=${answer(true)}>${asked.label}</button>
        </div>
      `}
    </dialog>
  `;
}
