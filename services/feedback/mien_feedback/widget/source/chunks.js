// Parses a chat completion, streamed as server-sent events or sent whole.

/**
 * Yields the chunks of an OpenAI chat completion. One that was not streamed is a single chunk.
 * @param {Response | AsyncIterable<any>} source
 * @returns {AsyncGenerator<any>}
 */
export async function* readChunks(source) {
  if (!(source instanceof Response)) return yield* source;
  if (!source.headers.get("content-type")?.includes("event-stream") || !source.ok) {
    const body = await source.json().catch(() => ({}));
    const message = body.error?.message ?? body.detail ?? `The server answered ${source.status}`;
    return yield source.ok ? body : { error: { message } };
  }
  const reader = source.body.pipeThrough(new TextDecoderStream()).getReader();
  try {
    for (let partialLine = ""; ; ) {
      const { done, value } = await reader.read();
      const lines = (partialLine + (value ?? "\n")).split("\n");
      partialLine = lines.pop();
      for (const line of lines.filter((each) => each.startsWith("data:"))) {
        const data = line.slice("data:".length).trim();
        if (data === "[DONE]") return;
        if (data) yield JSON.parse(data);
      }
      if (done) return;
    }
  } finally {
    reader.cancel().catch(() => {}); // so that the server can stop generating
  }
}
