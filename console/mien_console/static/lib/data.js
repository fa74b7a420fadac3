import { call, withQuery } from "./api.js";
import { Signal } from "./signal.js";
import { useLayoutEffect, useState } from "./view.js";

/** @typedef {{data?: any, error?: import("./api.js").ApiError}} Loading */

export const LIVE = 2000;
export const SLOW = 10000;
/** Milliseconds that a search may read back for: before a page shows, and when asked to go on. */
const [FIRST_PATIENCE, LATER_PATIENCE] = [100, 5000];

const changes = new Signal(0);

/** Has everything on the page read again, after something was changed. */
export const refresh = () => changes.set(changes.value + 1);

/**
 * What `load` gives. A later failure keeps the last answer, so a wall display rides out a restart.
 * @param {string | null} key What is being loaded. null loads nothing.
 * @param {() => Promise<any>} load
 * @param {number} [every] Milliseconds of rest between loads, while the tab is visible.
 * @param {unknown} [revision] Another value loads again, and keeps what is shown meanwhile.
 * @returns {Loading}
 */
export function useLoad(key, load, every, revision) {
  const [state, setState] = useState({});
  useLayoutEffect(() => {
    if (key === null) return;
    let isCurrent = true;
    let timer;
    async function run() {
      const found = await load().then(
        (data) => ({ data }),
        (error) => ({ error }),
      );
      if (!isCurrent) return;
      setState((last) => ({ key, data: last.key === key ? last.data : undefined, ...found }));
      if (every) rest();
    }
    function rest() {
      timer = setTimeout(() => (document.hidden ? rest() : run()), every);
    }
    run();
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [key, every, revision, changes.use()]);
  return state.key === key ? state : {};
}

/** @param {string | null} url @param {number} [every] @returns {Loading} */
export const useData = (url, every) => useLoad(url, () => call("GET", url), every);

/**
 * A list that grows by `data.more()`. It stops refreshing then, so rows don't move under a reader.
 * @param {string | null} url @param {number} [every] @returns {Loading}
 */
export function usePages(url, every) {
  const [grown, setGrown] = useState(null);
  const version = changes.use();
  const own = grown?.url === url && grown.version === version ? grown : null;
  const first = useLoad(url, () => (own ? Promise.resolve(own) : pageOf(url)), every);
  const data = own ?? first.data;
  async function more() {
    const next = await pageOf(url, data.nextCursor);
    setGrown({ ...next, url, version, items: [...data.items, ...next.items] });
  }
  return { error: first.error, data: data && { items: data.items, more: data.nextCursor && more } };
}

/** A search gives up after a few thousand rows, with an empty page and a cursor. */
async function pageOf(/** @type {string} */ url, /** @type {string} */ cursor = "") {
  const deadline = performance.now() + (cursor ? LATER_PATIENCE : FIRST_PATIENCE);
  while (true) {
    const page = await call("GET", withQuery(url, { cursor }));
    cursor = page.nextCursor;
    if (page.items.length || !cursor || performance.now() > deadline) return page;
  }
}
