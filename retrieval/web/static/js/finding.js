// Starting the search for duplicates, and showing how far it has got.

import { get, postJson, request } from "./api.js";
import { button, byId, html } from "./dom.js";
import { banner } from "./notices.js";
import { visit } from "./route.js";
import { counted } from "./wording.js";

const POLL_MILLISECONDS = 400;
const SEARCH = "duplicates/search";

/** Follows a search that is running, or else offers one for the `unsearched` images. */
export function followFinding(scope, unsearched, signal) {
  const show = (...elements) => signal.aborted || byId("finding").replaceChildren(...elements);
  const start = (label) =>
    button(label, (event) => event.detail < 2 && attempt(begin), { class: "primary" });
  const attempt = (action) =>
    action().catch((error) => show(banner(error.message, start("Try again"))));

  async function begin() {
    await follow(await (await postJson(SEARCH, scope)).json());
  }

  async function follow(state) {
    const [bar, count] = [
      html("progress", { "aria-label": "Images searched for" }),
      html("span", { class: "muted" }),
    ];
    const stop = button("Stop", () => attempt(() => request(SEARCH, { method: "DELETE" })));
    show(banner("Searching for duplicates", bar, count, stop));
    while (state.running) {
      if (state.done) Object.assign(bar, { max: state.total, value: state.done });
      count.textContent = `${state.done.toLocaleString("en")} of ${counted(state.total, "image")}`;
      await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
      state = await get(SEARCH, {}, signal);
    }
    if (state.message) throw new Error(state.message);
    if (!byId("groups").querySelector(".group")) return visit(location.href);
    // Groups that are being reviewed must not change under the reader.
    show(
      banner(
        "The search has ended",
        button("Show what it found", () => visit(location.href), { class: "primary" }),
      ),
    );
  }

  attempt(async () => {
    const state = await get(SEARCH, {}, signal);
    if (state.running) await follow(state);
    else if (unsearched)
      show(
        banner(`Not searched for yet: ${counted(unsearched, "image")}`, start("Find duplicates")),
      );
  });
}
