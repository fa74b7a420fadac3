// Saves, changes and withdraws votes, and remembers them for as long as the tab is open.

import { callApi, newFeedbackId } from "./api.js";

/** @typedef {{rating?: string, score?: number, tags?: string[], comment?: string}} Vote */

/**
 * Holds one user's vote on one target, and fires `change` when its state changes.
 * It outlives the elements that show it, since frameworks may recreate those at any time.
 */
export class VoteStore extends EventTarget {
  /** @type {Map<string, VoteStore>} */
  static #instances = new Map();

  /** @param {string} key Identifies what is voted on. @returns {VoteStore} */
  static for(key) {
    if (!VoteStore.#instances.has(key)) VoteStore.#instances.set(key, new VoteStore(`mien:${key}`));
    return VoteStore.#instances.get(key);
  }

  /** @type {{id: string, vote: Vote} | null} The vote that Mien has confirmed. */
  saved = null;
  /** @type {Vote | null} The user's latest choice, which may not be saved yet. */
  selected = null;
  /** @type {"idle" | "saving" | "saved" | "withdrawn" | "failed"} */
  state = "idle";

  #key;
  #queue = Promise.resolve();
  #pendingCount = 0;
  /** @type {{id: string, vote: Vote} | null} A vote with no response. Mien may have stored it. */
  #unconfirmed = null;

  /** @param {string} key */
  constructor(key) {
    super();
    this.#key = key;
    this.saved = tryStorage(() => JSON.parse(sessionStorage.getItem(key))) ?? null;
    this.selected = this.saved?.vote ?? null;
  }

  /**
   * Queues a vote. Requests go one at a time, since Mien counts only a rater's latest record.
   * @param {Vote | null} vote Pass null to withdraw the vote.
   * @param {string | null} token
   * @param {object} target
   * @returns {Promise<void>}
   */
  submit(vote, token, target) {
    this.selected = vote;
    this.#pendingCount += 1;
    this.#setState("saving");
    const attempt = this.#queue.then(() =>
      vote ? this.#send(vote, token, target) : this.#withdraw(token),
    );
    const settle = (/** @type {VoteStore["state"]} */ state) => {
      tryStorage(() => sessionStorage.setItem(this.#key, JSON.stringify(this.saved)));
      if (--this.#pendingCount) return;
      this.selected = this.saved?.vote ?? null;
      this.#setState(state);
    };
    this.#queue = attempt.then(
      () => settle(vote ? "saved" : "withdrawn"),
      () => settle("failed"),
    );
    return attempt;
  }

  /** @param {Vote} vote @param {string | null} token @param {object} target */
  async #send(vote, token, target) {
    const isRetry = JSON.stringify(this.#unconfirmed?.vote) === JSON.stringify(vote);
    this.#unconfirmed = isRetry ? this.#unconfirmed : { id: newFeedbackId(), vote };
    await callApi(token, "POST", "api/feedback", { id: this.#unconfirmed.id, ...target, ...vote });
    // The old vote no longer counts, but lists and exports would show it. Nothing waits for this.
    if (this.saved) callApi(token, "DELETE", `api/feedback/${this.saved.id}`).catch(() => {});
    [this.saved, this.#unconfirmed] = [this.#unconfirmed, null];
  }

  /** @param {string | null} token */
  async #withdraw(token) {
    for (const record of [this.#unconfirmed, this.saved].filter(Boolean)) {
      await callApi(token, "DELETE", `api/feedback/${record.id}`).catch((error) => {
        if (error.status !== 404) throw error;
      });
    }
    this.saved = this.#unconfirmed = null;
  }

  /** @param {VoteStore["state"]} state */
  #setState(state) {
    this.state = state;
    this.dispatchEvent(new Event("change"));
  }
}

/** Ignores storage errors. A page that is denied storage remembers a vote until the user leaves. */
function tryStorage(/** @type {() => any} */ access) {
  try {
    return access();
  } catch {
    return undefined;
  }
}
