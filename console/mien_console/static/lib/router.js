import { withQuery } from "./api.js";
import { signIn } from "./session.js";
import { Signal } from "./signal.js";

/** @typedef {Record<string, string>} Query */

/** @param {string[]} parts @param {object} [query] @returns {string} */
export const href = (parts, query = {}) =>
  withQuery(`#/${parts.map(encodeURIComponent).join("/")}`, query);

/** @param {string[]} parts @param {object} [query] */
export function go(parts, query) {
  location.hash = href(parts, query);
}

/** Changes this page's query, with no new entry in the history. @param {object} changes */
export function setQuery(changes) {
  location.replace(href(route.value.parts, { ...route.value.query, ...changes }));
}

/** @returns {{parts: string[], query: Query}} */
function read() {
  const [place, search] = location.hash.replace(/^#\/?/, "").split("?");
  const { key, ...query } = Object.fromEntries(new URLSearchParams(search));
  const parts = place.split("/").filter(Boolean).map(decoded);
  if (key) {
    history.replaceState(null, "", href(parts, query));
    signIn(key);
  }
  return { parts, query };
}

/** @param {string} part */
function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

export const route = new Signal(read());
addEventListener("hashchange", () => route.set(read()));
