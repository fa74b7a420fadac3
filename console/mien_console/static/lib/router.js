// A hash router. `#/agents/tutor?span=hour` has two segments and a query.

import { withQuery } from "./api.js";
import { signIn } from "./session.js";
import { Signal } from "./signal.js";

/** @typedef {Record<string, string>} Query */

/** @param {string[]} segments @param {object} [query] @returns {string} */
export const href = (segments, query = {}) =>
  withQuery(`#/${segments.map(encodeURIComponent).join("/")}`, query);

/** @param {string[]} segments @param {object} [query] */
export function navigate(segments, query) {
  location.hash = href(segments, query);
}

/** Changes this page's query, with no new entry in the history. @param {object} changes */
export function setQuery(changes) {
  location.replace(href(route.value.segments, { ...route.value.query, ...changes }));
}

/**
 * Parses the URL's hash. A `key` in its query signs the user in, and is removed from the URL.
 * @returns {{segments: string[], query: Query}}
 */
function parseHash() {
  const [pathname, search] = location.hash.replace(/^#\/?/, "").split("?");
  const { key, ...query } = Object.fromEntries(new URLSearchParams(search));
  const segments = pathname.split("/").filter(Boolean).map(decodeSegment);
  if (key) {
    history.replaceState(null, "", href(segments, query));
    signIn(key);
  }
  return { segments, query };
}

/** @param {string} segment */
function decodeSegment(segment) {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

export const route = new Signal(parseHash());
addEventListener("hashchange", () => route.set(parseHash()));
