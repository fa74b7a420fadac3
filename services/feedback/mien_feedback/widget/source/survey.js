// The <mien-survey> element.

import { callApi } from "./api.js";
import { VoteStore } from "./vote-store.js";
import { createElement } from "./base-element.js";
import { VoteElement } from "./vote-element.js";

/**
 * Caches Mien's answers to "should I show the survey?". Mien counts each yes as a survey shown,
 * so an element that is mounted twice must not ask twice.
 * @type {Map<string, {answer: Promise<any>, isClosed: boolean}>}
 */
const askRequests = new Map();

/** Asks for a score from 1 to 5 on a conversation, with reasons, only if Mien says to ask. */
export class Survey extends VoteElement {
  static observedAttributes = ["token", "interaction-id", "moment", "reasons"];
  static {
    this.reflectAttributes();
  }

  #askRequest = null;
  /** The request that Mien said yes to. The survey stays open while that conversation goes on. */
  #accepted = null;

  #title = createElement("span", { id: "title" });
  #close = createElement("button", { className: "close", onclick: () => this.#dismiss() }, "×");
  #scores = [1, 2, 3, 4, 5].map((score) => {
    const onclick = () => this.submit({ ...this.voteStore.selected, score });
    return createElement(
      "button",
      { className: "score", part: "score", value: score, onclick },
      `${score}`,
    );
  });
  #scaleLabels = [
    createElement("span", { className: "status" }),
    createElement("span", { className: "status" }),
  ];
  #comment = createElement("textarea", {
    rows: 2,
    maxLength: 4000,
    oninput: () => this.requestUpdate(),
  });
  #send = createElement("button", { className: "chip", onclick: () => this.#sendComment() });
  #withdraw = createElement("button", { className: "link", onclick: () => this.submit(null) });
  #more = createElement(
    "div",
    { className: "more" },
    this.reasonsRow,
    this.#comment,
    createElement("div", { className: "row" }, this.#send, this.#withdraw),
  );
  #card = createElement(
    "section",
    { className: "card", part: "card", hidden: true },
    createElement("header", {}, this.#title, this.#close),
    createElement(
      "div",
      { className: "row" },
      this.#scaleLabels[0],
      ...this.#scores,
      this.#scaleLabels[1],
    ),
    this.#more,
    this.status,
  );

  constructor() {
    super();
    this.#card.setAttribute("aria-labelledby", "title");
    this.shadowRoot.append(this.#card);
  }

  render() {
    const conversation = conversationKey(this.token);
    if (this.token) this.#ask(conversation);
    this.#card.hidden = this.#accepted?.conversation !== conversation || this.#accepted.isClosed;
    if (this.#card.hidden) return;

    this.subscribe(VoteStore.for(conversation));
    const { labels, voteStore } = this;
    this.#title.textContent = labels.question;
    this.#close.ariaLabel = labels.dismiss;
    [this.#scaleLabels[0].textContent, this.#scaleLabels[1].textContent] = [
      labels.worst,
      labels.best,
    ];
    this.#comment.placeholder = this.#comment.ariaLabel = labels.comment;
    [this.#send.textContent, this.#withdraw.textContent] = [labels.send, labels.withdraw];
    for (const button of this.#scores)
      button.ariaPressed = +button.value === voteStore.selected?.score;
    const isUnsent = this.#comment.value.trim() !== (voteStore.selected?.comment ?? "");
    if (isUnsent && voteStore.state === "saved") this.status.textContent = "";
    this.#more.hidden = !voteStore.selected;
    this.renderReasons(true);
  }

  /** @param {string} conversation */
  #ask(conversation) {
    const request = { moment: this.moment ?? "end", interactionId: this.interactionId };
    const key = JSON.stringify([this.token, request]);
    if (!askRequests.has(key)) {
      const answer = callApi(this.token, "POST", "api/feedback/ask", request);
      askRequests.set(key, { answer, conversation, isClosed: false });
    }
    const askRequest = askRequests.get(key);
    if (askRequest === this.#askRequest) return;
    this.#askRequest = askRequest;
    askRequest.answer.then(
      (answer) => {
        if (answer.ask && answer.form !== "thumbs") this.#accepted = askRequest;
        this.emit("asked", answer);
        this.requestUpdate();
      },
      (error) => this.fail(error),
    );
  }

  #sendComment() {
    this.submit({ ...this.voteStore.selected, comment: this.#comment.value.trim() || undefined });
  }

  #dismiss() {
    this.#accepted.isClosed = true;
    this.requestUpdate();
  }
}

/** Returns a key for the token's conversation and user, which stay the same as tokens change. */
function conversationKey(/** @type {string | null} */ token) {
  try {
    const claims = JSON.parse(atob(token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/")));
    return JSON.stringify([claims.agent, claims.conversation, claims.user]);
  } catch {
    return "";
  }
}
