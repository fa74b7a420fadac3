// Holds the key that the user signed in with, and that key's role and rights.

import { Signal } from "./signal.js";

const STORAGE_KEY = "mien.key";

/** @type {Signal<{key: string | null, notice?: string}>} */
export const session = new Signal({
  key: sessionStorage.getItem(STORAGE_KEY) ?? localStorage.getItem(STORAGE_KEY),
});

/**
 * @type {Signal<{role: string, rights: string[], ownerId: ?string, reviewerId: ?string,
 *   agentIds: ?string[]} | null>}
 */
export const identity = new Signal(null);

/** @param {string} key @param {boolean} [staySignedIn] */
export function signIn(key, staySignedIn = false) {
  signOut();
  (staySignedIn ? localStorage : sessionStorage).setItem(STORAGE_KEY, key);
  session.set({ key });
}

/** @param {string} [notice] A reason to show on the sign-in form. */
export function signOut(notice) {
  sessionStorage.removeItem(STORAGE_KEY);
  sessionStorage.removeItem("mien.agent");
  localStorage.removeItem(STORAGE_KEY);
  identity.set(null);
  session.set({ key: null, notice });
}

/** Use this only to hide controls. The server enforces the rights. @param {string} right */
export const hasRight = (right) => Boolean(identity.value?.rights.includes(right));
