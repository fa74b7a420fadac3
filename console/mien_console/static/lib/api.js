import { session, signOut } from "./session.js";

export class ApiError extends Error {
  /** @param {string} message @param {number} status 0 where there was no answer. */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/**
 * A template for paths, whose values are escaped.
 * @param {TemplateStringsArray} strings @param {...(string | number)} values
 */
export const path = (strings, ...values) => String.raw(strings, ...values.map(encodeURIComponent));

/** @param {string} base @param {Record<string, unknown>} query Empty values are left out. */
export function withQuery(base, query) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return given.length
    ? `${base}${base.includes("?") ? "&" : "?"}${new URLSearchParams(given)}`
    : base;
}

/**
 * @param {string} method @param {string} url @param {object} [body]
 * @returns {Promise<Response>}
 */
export async function send(method, url, body) {
  const { key } = session.value;
  const headers = { Authorization: `Bearer ${key}` };
  const response = await fetch(url, { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new ApiError("Mien can't be reached", 0);
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  const message = problem.detail ?? problem.error?.message ?? `Mien answered ${response.status}`;
  if (response.status === 401 && key === session.value.key)
    signOut(message.replace("Authorization: ", "Refused: "));
  throw new ApiError(message, response.status);
}

/** @param {string} method @param {string} url @param {object} [body] @returns {Promise<any>} */
export async function call(method, url, body) {
  const response = await send(method, url, body);
  return response.status === 204 ? null : response.json();
}

/** A link can't carry the key, so the file is fetched. @param {string} url @param {string} name */
export async function download(url, name) {
  const href = URL.createObjectURL(await (await send("GET", url)).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}
