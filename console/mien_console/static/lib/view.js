// Exports Preact, and the `html` template tag that stands in for JSX.
// A value in an `html` template becomes text or a node, and is never parsed as markup.

import htm from "../vendor/htm.js";
import { h } from "../vendor/preact.js";

export { render } from "../vendor/preact.js";
export { useEffect, useErrorBoundary, useLayoutEffect, useRef, useState } from "../vendor/hooks.js";
export const html = htm.bind(h);
