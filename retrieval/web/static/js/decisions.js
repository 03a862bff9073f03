// Dismissing and restoring pairs.

import { postJson } from "./api.js";
import { announce } from "./dom.js";

/** A function that gives a pair's decision. All the pairs of two documents share one. */
export function decisions(areDismissed, onChange) {
  const made = new Map();
  return (pair) => {
    const key = JSON.stringify([pair.a, pair.b].sort());
    if (!made.has(key)) made.set(key, new Decision(pair, areDismissed, onChange));
    return made.get(key);
  };
}

/** Whether a pair is dismissed. One change is on its way at a time. */
class Decision extends EventTarget {
  #pair;
  #isBusy = false;

  constructor(pair, isDismissed, onChange) {
    super();
    [this.#pair, this.isDismissed] = [pair, isDismissed];
    this.addEventListener("change", onChange);
  }

  get action() {
    return this.isDismissed ? "Restore" : "Dismiss";
  }

  /** Resolves to whether this call changed it. */
  async toggle() {
    if (this.#isBusy) return false;
    const { a, b } = this.#pair;
    this.#isBusy = true;
    const sent = postJson("duplicates/dismiss", { a, b, undo: this.isDismissed });
    await sent.finally(() => (this.#isBusy = false));
    this.isDismissed = !this.isDismissed;
    announce(this.isDismissed ? "Dismissed" : "Restored");
    this.dispatchEvent(new Event("change"));
    return true;
  }
}
