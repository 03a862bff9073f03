// Shows the view that the route names, or asks for the token.

import { get, hasToken, rememberToken } from "./api.js";
import { byId } from "./dom.js";
import { showDuplicates } from "./duplicates-view.js";
import { route, urlOf, visit } from "./route.js";
import { showSearch } from "./search-view.js";
import { closeViewer } from "./viewer.js";
import { counted } from "./wording.js";

const VIEWS = { search: showSearch, duplicates: showDuplicates };

let requests = new AbortController();

function reveal(name) {
  closeViewer();
  for (const main of document.querySelectorAll("main")) main.hidden = main.id !== name;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.dataset.view === name ? "page" : null;
  }
}

function render() {
  const current = route();
  requests.abort();
  requests = new AbortController();
  reveal(current.view);
  VIEWS[current.view](current, requests.signal);
}

function askForToken() {
  reveal("sign-in");
  byId("token-refused").hidden = !hasToken();
  byId("token").focus();
}

async function start() {
  render();
  const status = await get("status").catch(() => null); // The view reports the same failure.
  if (status)
    byId("collection").textContent = `${status.collection} · ${counted(status.images, "image")}`;
}

addEventListener("popstate", render);
addEventListener("unauthorised", askForToken);

addEventListener("click", (event) => {
  const link = event.target.closest("a[href]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  visit(link.href);
  scrollTo(0, 0);
});

byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  rememberToken(byId("token").value.trim());
  location.reload();
};

const token = new URLSearchParams(location.search).get("token");
if (token) {
  rememberToken(token);
  history.replaceState(null, "", urlOf(route())); // So that a copied URL does not carry it.
}
if (hasToken()) start();
else askForToken();
