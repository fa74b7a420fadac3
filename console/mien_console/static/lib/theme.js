import { Signal } from "./signal.js";

const system = matchMedia("(prefers-color-scheme: dark)");

/** @type {Signal<"light" | "dark">} */
export const theme = new Signal("light");

function apply() {
  const scheme = localStorage.getItem("mien.theme") ?? (system.matches ? "dark" : "light");
  document.documentElement.style.colorScheme = scheme;
  theme.set(scheme);
}

/** Choosing the system's own goes back to following it. */
export function toggleTheme() {
  const wantsDark = theme.value === "light";
  if (wantsDark === system.matches) localStorage.removeItem("mien.theme");
  else localStorage.setItem("mien.theme", wantsDark ? "dark" : "light");
  apply();
}

/** One of base.css's colours, resolved for a canvas. @param {string} name @param {number} [alpha] */
export function colour(name, alpha = 1) {
  const probe = document.head;
  probe.style.color = `var(--${name})`;
  return getComputedStyle(probe).color.replace(")", `, ${alpha})`).replace("rgb(", "rgba(");
}

system.addEventListener("change", apply);
apply();
