import { Signal } from "./signal.js";

const STORED = "mien.key";

/** @type {Signal<{key: string | null, notice?: string}>} */
export const session = new Signal({
  key: sessionStorage.getItem(STORED) ?? localStorage.getItem(STORED),
});

/** @type {Signal<{role: string, rights: string[], ownerId: ?string, reviewerId: ?string, agentIds: ?string[]} | null>} */
export const identity = new Signal(null);

/** @param {string} key @param {boolean} [outlivesTab] */
export function signIn(key, outlivesTab = false) {
  signOut();
  (outlivesTab ? localStorage : sessionStorage).setItem(STORED, key);
  session.set({ key });
}

/** @param {string} [notice] Why. */
export function signOut(notice) {
  sessionStorage.removeItem(STORED);
  sessionStorage.removeItem("mien.agent");
  localStorage.removeItem(STORED);
  identity.set(null);
  session.set({ key: null, notice });
}

/** Only for hiding what would be refused. @param {string} right */
export const may = (right) => Boolean(identity.value?.rights.includes(right));
