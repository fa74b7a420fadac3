// The base class of <mien-thumbs> and <mien-survey>.

import { BaseElement, createElement } from "./base-element.js";

const DEFAULT_REASONS = "too_long,too_short,too_formal,too_casual,too_vague,incorrect";

/** Sends votes through a `VoteStore`, and shows the store's status and the reason buttons. */
export class VoteElement extends BaseElement {
  /** @type {import("./vote-store.js").VoteStore | null} */
  voteStore = null;
  reasonsRow = createElement("div", { className: "reasons", role: "group" });
  status = createElement("span", { className: "status", role: "status", part: "status" });

  #onChange = () => this.requestUpdate();

  disconnectedCallback() {
    this.subscribe(null);
  }

  /** @param {VoteElement["voteStore"]} voteStore */
  subscribe(voteStore) {
    this.voteStore?.removeEventListener("change", this.#onChange);
    voteStore?.addEventListener("change", this.#onChange);
    this.voteStore = voteStore;
    this.status.textContent = this.labels[voteStore?.state] ?? "";
    this.status.classList.toggle("failed", voteStore?.state === "failed");
  }

  /** @returns {object} */
  get target() {
    return {};
  }

  /** @param {import("./vote-store.js").Vote | null} vote */
  submit(vote) {
    const { voteStore, target } = this;
    voteStore.submit(vote, this.getAttribute("token"), target).then(
      () =>
        this.emit(vote ? "saved" : "withdrawn", { ...target, ...vote, id: voteStore.saved?.id }),
      (error) => this.fail(error),
    );
  }

  /** Updates the reason buttons. They are reused between renders, so that they keep focus. */
  renderReasons(/** @type {boolean} */ isShown) {
    const row = this.reasonsRow;
    const tags = (this.getAttribute("reasons") ?? DEFAULT_REASONS)
      .split(",")
      .map((tag) => tag.trim())
      .filter(Boolean);
    if (Array.from(row.children, (chip) => chip.value).join() !== tags.join()) {
      row.replaceChildren(...tags.map((tag) => this.#createChip(tag)));
    }
    row.hidden = !isShown || !tags.length;
    row.ariaLabel = this.labels.reasons;
    for (const chip of row.children) {
      chip.textContent = Object.hasOwn(this.labels, chip.value)
        ? this.labels[chip.value]
        : chip.value[0].toUpperCase() + chip.value.slice(1).replaceAll("_", " ");
      chip.ariaPressed = Boolean(this.voteStore.selected?.tags?.includes(chip.value));
    }
  }

  /** @param {string} tag */
  #createChip(tag) {
    const onclick = () => {
      const tags = new Set(this.voteStore.selected?.tags);
      if (!tags.delete(tag)) tags.add(tag);
      this.submit({ ...this.voteStore.selected, tags: [...tags] });
    };
    return createElement("button", { className: "chip", part: "reason", value: tag, onclick });
  }
}
