// The widget's entry point. It registers the three custom elements.

import { Reply } from "./reply.js";
import { Survey } from "./survey.js";
import { Thumbs } from "./thumbs.js";

const elements = { "mien-thumbs": Thumbs, "mien-reply": Reply, "mien-survey": Survey };
for (const [name, element] of Object.entries(elements)) {
  if (!customElements.get(name)) customElements.define(name, element);
}
