// Calls the Mien that served this script, with a feedback token.

const script = document.currentScript ?? document.querySelector('script[src$="/widget.js"]');
const BASE_URL = new URL(".", script?.src || document.baseURI);
const TIMEOUT_MS = 15000;

export class MienError extends Error {
  /** @param {string} message @param {number} status The HTTP status, or 0 with no response. */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/**
 * Sends a request and returns its JSON. It refuses to send any credential but a feedback token.
 * @param {string | null} token
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<any>}
 */
export async function callApi(token, method, path, body) {
  if (!token?.startsWith("mft_")) {
    throw new MienError("`token` must be a feedback token. Never put a key in a page", 401);
  }
  const response = await fetch(new URL(path, BASE_URL), {
    method,
    headers: { Authorization: `Bearer ${token}` },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => {
    const hint = `Mien can't be reached, or ${location.origin} is not in MIEN_ALLOWED_ORIGINS`;
    throw new MienError(hint, 0);
  });
  const json = await response.json().catch(() => null);
  if (!response.ok) throw new MienError(json?.detail ?? response.statusText, response.status);
  return json;
}

/** @returns {string} */
export function newFeedbackId() {
  // crypto.randomUUID is missing on pages served over plain HTTP.
  const bytes = crypto.getRandomValues(new Uint8Array(12));
  return `fb_${Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("")}`;
}
