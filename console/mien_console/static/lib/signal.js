// State that several components share.

import { useLayoutEffect, useState } from "./view.js";

/**
 * Holds a value. A component that reads it with `use()` renders again whenever it is set.
 * @template T
 */
export class Signal {
  #listeners = new Set();

  /** @param {T} value */
  constructor(value) {
    this.value = value;
  }

  /** @param {T} value */
  set(value) {
    this.value = value;
    for (const listener of this.#listeners) listener({});
  }

  /** @returns {T} */
  use() {
    const [, rerender] = useState();
    useLayoutEffect(() => {
      this.#listeners.add(rerender);
      return () => this.#listeners.delete(rerender);
    }, []);
    return this.value;
  }
}
