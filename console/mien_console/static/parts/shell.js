import { SLOW, useData } from "../lib/data.js";
import { href } from "../lib/router.js";
import { identity, may, signOut } from "../lib/session.js";
import { theme, toggleTheme } from "../lib/theme.js";
import { html, useEffect, useRef, useState } from "../lib/view.js";

/** @typedef {{id: string, title: string, page: Function, right: string, icon: string, group?: string}} Place */

/** @param {{d: string}} props */
const Icon = ({ d }) => html`
  <svg viewBox="0 0 20 20" aria-hidden="true"><path d=${d} /></svg>
`;

export const Brand = () => html`
  <a class="brand" href="#/">
    <img src="console/icon.svg" alt="" />
    Mien
  </a>
`;

/** @param {{places: Place[], current?: Place, address: string, children: any}} props */
export function Shell({ places, current, address, children }) {
  const [isOpen, setOpen] = useState(false);
  const [main, isFirst] = [useRef(), useRef(true)];
  const alerts = useData(may("read") ? "api/learning/alerts?open=true&limit=10" : null, SLOW).data;
  const { role, ownerId, reviewerId } = identity.value;

  useEffect(() => {
    setOpen(false);
    if (!isFirst.current) main.current.focus({ preventScroll: true });
    isFirst.current = false;
    scrollTo(0, 0);
  }, [address]);

  const link = (place) => html`
    ${place.group &&
    html`
      <span class="group">${place.group}</span>
    `}
    <a
      href=${href([place.id])}
      aria-current=${place === current ? "page" : undefined}
      onClick=${() => setOpen(false)}
    >
      <${Icon} d=${place.icon} />
      ${place.title}
      ${place.id === "alerts" &&
      alerts?.items.length > 0 &&
      html`
        <span class="badge bad">${alerts.items.length}${alerts.nextCursor && "+"}</span>
      `}
    </a>
  `;
  return html`
    <button class="skip" onClick=${() => main.current.focus()}>Skip to the page</button>
    <div class="shell">
      <aside class=${isOpen ? "open" : ""}>
        <div class="top">
          <${Brand} />
          <button class="menu" aria-expanded=${isOpen} onClick=${() => setOpen(!isOpen)}>
            Menu
          </button>
        </div>
        <nav aria-label="Pages">${places.map(link)}</nav>
        <footer>
          <span class="muted small">
            ${["Signed in as", role, ownerId ?? reviewerId].join(" ")}
          </span>
          <div class="row">
            <button class="quiet" onClick=${toggleTheme}>
              ${theme.use() === "dark" ? "Light" : "Dark"} theme
            </button>
            <button class="quiet" onClick=${() => signOut()}>Sign out</button>
          </div>
        </footer>
      </aside>
      <main ref=${main} tabindex="-1">${children}</main>
    </div>
  `;
}
