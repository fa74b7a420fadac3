// Reads a streamed reply for <mien-reply>.

import { readChunks } from "./chunks.js";

/**
 * Accumulates a reply as it streams, and fires `change` after each chunk.
 * A response can be read only once, so an element that is recreated gets the same instance.
 */
export class ReplyStream extends EventTarget {
  /** @type {WeakMap<object, ReplyStream>} */
  static #instances = new WeakMap();

  /** @param {Response | Promise<Response> | AsyncIterable<any>} source @returns {ReplyStream} */
  static of(source) {
    if (!ReplyStream.#instances.has(source))
      ReplyStream.#instances.set(source, new ReplyStream(source));
    return ReplyStream.#instances.get(source);
  }

  text = "";
  reasoning = "";
  /** @type {string | undefined} */
  token;
  /** @type {string | undefined} */
  interactionId;
  isOpen = true;
  /** @type {Error | null} */
  error = null;
  /** Whether an element has emitted `mien-done` or `mien-error` for this reply. */
  isEndEmitted = false;

  /** @param {any} source */
  constructor(source) {
    super();
    this.#read(source)
      .catch((error) => (this.error = error))
      .then(() => {
        this.isOpen = false;
        this.dispatchEvent(new Event("change"));
      });
  }

  /** @param {any} pending */
  async #read(pending) {
    const source = await pending;
    this.token = source.headers?.get("Mien-Feedback-Token") ?? undefined;
    let hasFinished = false;
    for await (const chunk of readChunks(source)) {
      if (chunk.error) throw new Error(chunk.error.message);
      const choice = chunk.choices?.find(({ index }) => !index) ?? {};
      const delta = choice.delta ?? choice.message ?? {};
      this.text += textOf(delta.content);
      this.reasoning += textOf(delta.reasoning_content ?? delta.reasoning);
      this.interactionId = chunk.id ?? this.interactionId;
      hasFinished ||= Boolean(choice.finish_reason);
      this.dispatchEvent(new Event("change"));
    }
    if (!hasFinished) throw new Error("The stream ended before the reply did");
  }
}

/** @param {string | {text?: string}[] | null | undefined} content */
function textOf(content) {
  return Array.isArray(content) ? content.map((part) => part.text ?? "").join("") : content ?? "";
}
