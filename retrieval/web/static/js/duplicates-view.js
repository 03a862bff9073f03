// Groups of duplicates, and the pairs that link them, to confirm by eye or dismiss.

import { get, postJson } from "./api.js";
import { card, paged } from "./cards.js";
import { announce, button, byId, html } from "./dom.js";
import { failure, heading, loading, notice, withCode } from "./notices.js";
import { IDENTICAL, RELATIONS } from "./relations.js";
import { urlOf } from "./route.js";
import { openViewer } from "./viewer.js";
import { counted, nameOf, sizeOf, support } from "./wording.js";

const AT_ONCE = 12;
const MOST_GROUPS = 100;

export async function showDuplicates(route, signal) {
  const main = byId("duplicates");
  const dismissed = route.dismissed === "true";
  const shown = new Set();
  async function load(after) {
    // Each dismissal may have removed a group and moved the rest up, so start that much earlier.
    const moved = Math.min(after, main.querySelectorAll(".changed").length);
    const fields = {
      after: after - moved,
      count: Math.min(AT_ONCE + moved, MOST_GROUPS),
      dismissed,
    };
    const page = await get("duplicates", fields, signal);
    const fresh = page.groups.filter(
      (group) => !group.pairs.every((pair) => shown.has(keyOf(pair))),
    );
    for (const pair of fresh.flatMap((group) => group.pairs)) shown.add(keyOf(pair));
    return { ...page, items: fresh.map((group) => section(group, dismissed)) };
  }
  main.replaceChildren(loading("Loading…"));
  try {
    const first = await load(0);
    const href = urlOf({ view: "duplicates", dismissed: dismissed ? null : true });
    const other = html(
      "a",
      { class: "button", href },
      dismissed ? "Back to the groups" : "Dismissed pairs",
    );
    if (!first.total) return main.replaceChildren(nothing(dismissed, first.unsearched, other));
    const title = dismissed
      ? heading("Dismissed pairs", "These stay out of every list until they are restored.")
      : heading(
          `${counted(first.total, "group")} of duplicates`,
          "The best original comes first. Dismissing a pair changes no file.",
        );
    const waiting =
      first.unsearched && !dismissed
        ? [html("p", { class: "banner" }, withCode(backlog(first.unsearched)))]
        : [];
    main.replaceChildren(
      html("div", { class: "row" }, title, other),
      ...waiting,
      ...paged(html("div"), first, load),
    );
  } catch (error) {
    if (!signal.aborted) main.replaceChildren(failure(error, () => showDuplicates(route, signal)));
  }
}

const keyOf = ({ a, b }) => JSON.stringify([a, b]);

const backlog = (count) =>
  `Run \`retrieval duplicates\` to search ${counted(count, "new image")}, then reload this page.`;

const nothing = (dismissed, unsearched, other) =>
  dismissed
    ? notice("No dismissed pairs", "Pairs that you dismiss are listed here, to be restored.", other)
    : notice(
        "No duplicates on record",
        unsearched
          ? backlog(unsearched)
          : "After the next ingest, run `retrieval duplicates` again.",
        other,
      );

function section(group, dismissed) {
  const tile = (member, index) => {
    const badge = index === 0 && group.group !== null && !dismissed && "Best original";
    return card({ ...member, note: sizeOf(member), badge }, urlOf({ id: member.id }));
  };
  const title = group.group === null ? "A shared part" : `Group ${group.group}`;
  return html(
    "section",
    { class: "group", tabindex: -1 },
    html(
      "h2",
      {},
      title,
      html("span", { class: "muted" }, ` · ${counted(group.members.length, "file")}`),
    ),
    inPages(html("div", { class: "grid" }), group.members, tile),
    inPages(html("ul"), group.pairs, (pair) => row(pair, dismissed)),
  );
}

/** A group may hold a thousand copies. */
function inPages(list, values, render) {
  const load = (start) => ({
    items: values.slice(start, start + AT_ONCE).map((value, index) => render(value, start + index)),
    next: start + AT_ONCE < values.length ? start + AT_ONCE : null,
  });
  return paged(list, load(0), load);
}

function row(pair, dismissed) {
  const [a, b] = [pair.a, pair.b].map(nameOf);
  const relation = (pair.identical ? IDENTICAL : RELATIONS[pair.relation]).link;
  const problem = html("span", { class: "warning", role: "alert" });
  const toggle = button("", () => attempt(flip));
  const item = html(
    "li",
    { class: "row" },
    html(
      "p",
      {},
      html(
        "span",
        { class: "statement" },
        html("b", { title: pair.a }, a),
        ` ${relation} `,
        html("b", { title: pair.b }, b),
      ),
      !pair.identical && html("span", { class: "muted" }, support(pair)),
      problem,
    ),
    button("Compare", () => attempt(compare)),
    toggle,
  );

  async function compare() {
    const evidence = pair.identical
      ? { points: [], triangles: [] }
      : await get(`duplicates/${pair.a_id}/${pair.b_id}`);
    const query = { source: pair.a_id, box: null, name: a };
    const result = { ...pair, ...evidence, id: pair.b_id, path: pair.b, metadata: {} };
    openViewer([{ query, result, summary: `${a} ${relation} this picture` }], 0);
  }

  async function flip() {
    await postJson("duplicates/dismiss", { a: pair.a, b: pair.b, undo: dismissed });
    dismissed = !dismissed;
    item.classList.toggle("changed");
    announce(dismissed ? "Dismissed" : "Restored");
    show();
  }

  async function attempt(action) {
    problem.textContent = "";
    await action().catch((error) => (problem.textContent = error.message));
  }

  function show() {
    item.classList.toggle("dismissed", dismissed);
    toggle.textContent = dismissed ? "Restore" : "Dismiss";
  }

  show();
  return item;
}
