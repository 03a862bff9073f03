// Shows the view that the route names, or asks for the token.

import { adoptToken, get, hasToken } from "./api.js";
import { button, byId } from "./dom.js";
import { showDuplicates } from "./duplicates-view.js";
import { banner } from "./notices.js";
import { offerWords } from "./query-panel.js";
import { place, remember, route, urlOf, visit } from "./route.js";
import { showSearch } from "./search-view.js";
import { followHistory, offerViews } from "./viewer.js";

const VIEWS = { search: showSearch, duplicates: showDuplicates };
const SCROLL_PAUSE = 150; // Milliseconds. Browsers ration changes to the history.

let requests = new AbortController();
let entry = null;
let isShown = false;
let scrolling = null;

/** Each view's link leads back to where this tab left it. */
function reveal(name) {
  offerViews([]);
  followHistory();
  byId("mishap").replaceChildren();
  sessionStorage.setItem(name, urlOf(route()));
  for (const main of document.querySelectorAll("main")) main.hidden = main.id !== name;
  for (const link of document.querySelectorAll("[data-view]")) {
    link.ariaCurrent = link.dataset.view === name ? "page" : null;
    link.href = sessionStorage.getItem(link.dataset.view) ?? link.href;
  }
}

async function render() {
  if (entry && entry === place().entry) return followHistory(); // Only the viewer has changed.
  const [current, { scroll = 0, focus }] = [route(), place()];
  const focused = document.activeElement.id;
  entry = place().entry ?? crypto.randomUUID();
  remember({ entry });
  requests.abort();
  const { signal } = (requests = new AbortController());
  isShown = false;
  reveal(current.view);
  await VIEWS[current.view](current, signal);
  if (signal.aborted) return;
  isShown = true;
  scrollTo(0, scroll);
  const left = [...document.querySelectorAll("a.card")].find((link) => link.href === focus);
  if (document.activeElement === document.body)
    (left ?? byId(focused))?.focus({ preventScroll: true });
  followHistory();
}

function askForToken(wasRefused) {
  requests.abort();
  entry = null;
  reveal("sign-in");
  byId("token-refused").hidden = !wasRefused;
  byId("token").focus();
}

async function start() {
  const overview = get("overview").catch(() => null); // The view reports the same failure.
  render();
  const { collection = "", reads_text } = (await overview) ?? {};
  byId("collection").textContent = collection && `Collection ${collection}`;
  if (reads_text) offerWords();
}

history.scrollRestoration = "manual";
addEventListener("popstate", render);
addEventListener("unauthorised", () => askForToken(hasToken()));

addEventListener("scroll", () => {
  clearTimeout(scrolling);
  scrolling = setTimeout(() => isShown && remember({ scroll: scrollY }), SCROLL_PAUSE);
});

addEventListener("mishap", ({ detail }) => {
  const close = button("✕", () => byId("mishap").replaceChildren(), { "aria-label": "Close" });
  byId("mishap").replaceChildren(banner(detail, close));
});

addEventListener("click", (event) => {
  const link = event.target.closest("a[href]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  remember({ focus: link.href });
  visit(link.href);
});

byId("sign-in").onsubmit = async (event) => {
  event.preventDefault();
  if (await adoptToken(byId("token").value.trim())) start();
  else askForToken(true);
};

const token = new URLSearchParams(location.search).get("token");
if (token) {
  history.replaceState(null, "", urlOf(route())); // So that a copied URL does not carry it.
  await adoptToken(token);
}
if (hasToken()) start();
else askForToken(Boolean(token));
