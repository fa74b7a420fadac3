// Chooses the light or dark theme. It follows the system's unless the user picks the other.

import { Signal } from "./signal.js";

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

/** @type {Signal<"light" | "dark">} */
export const theme = new Signal("light");

function applyTheme() {
  const scheme = localStorage.getItem("mien.theme") ?? (prefersDark.matches ? "dark" : "light");
  document.documentElement.style.colorScheme = scheme;
  theme.set(scheme);
}

/**
 * Switches the theme. If the new one matches the system's, the console follows the system again.
 */
export function toggleTheme() {
  const wantsDark = theme.value === "light";
  if (wantsDark === prefersDark.matches) localStorage.removeItem("mien.theme");
  else localStorage.setItem("mien.theme", wantsDark ? "dark" : "light");
  applyTheme();
}

/**
 * Resolves a color variable of base.css to `rgba(...)`, since a canvas can't read variables.
 * @param {string} name @param {number} [alpha]
 */
export function themeColor(name, alpha = 1) {
  const probe = document.head;
  probe.style.color = `var(--${name})`;
  return getComputedStyle(probe).color.replace(")", `, ${alpha})`).replace("rgb(", "rgba(");
}

prefersDark.addEventListener("change", applyTheme);
applyTheme();
