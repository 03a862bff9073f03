// Groups of duplicates, and the pairs that link them, to confirm by eye or dismiss.

import { get, post } from "./api.js";
import { card, paged } from "./cards.js";
import { announce, button, byId, html } from "./dom.js";
import { failure, heading, loading, notice } from "./notices.js";
import { urlOf } from "./route.js";
import { openViewer } from "./viewer.js";
import { counted, nameOf, sizeOf, support } from "./wording.js";

const RELATIONS = {
  same: "is the same picture as",
  inside: "is a part of",
  contains: "holds",
  shared_part: "shares a part with",
};

export async function showDuplicates(route, signal) {
  const main = byId("duplicates");
  const dismissed = route.dismissed === "true";
  async function load(after) {
    const page = await get("duplicates", { after, dismissed }, signal);
    return { ...page, items: page.groups.map((group) => section(group, dismissed)) };
  }
  main.replaceChildren(loading("Loading…"));
  try {
    const first = await load(0);
    const href = urlOf({ view: "duplicates", dismissed: dismissed ? null : true });
    const other = html("a", { class: "button", href }, dismissed ? "Back to the groups" : "Dismissed pairs");
    if (!first.total) return main.replaceChildren(nothing(dismissed, other));
    const title = dismissed
      ? heading("Dismissed pairs", "These stay out of every list until they are restored.")
      : heading(`${counted(first.total, "group")} of duplicates`, "The best original comes first. Dismissing a pair changes no file.");
    main.replaceChildren(html("div", { class: "row" }, title, other), ...paged(html("div"), first, load));
  } catch (error) {
    if (!signal.aborted) main.replaceChildren(failure(error, () => showDuplicates(route, signal)));
  }
}

const nothing = (dismissed, other) =>
  dismissed
    ? notice("No dismissed pairs", "Pairs that you dismiss are listed here, to be restored.", other)
    : notice("No duplicates on record", "Run `retrieval duplicates` to look for them among new pictures, then reload this page.", other);

function section(group, dismissed) {
  const tile = (member, index) => {
    const badge = index === 0 && group.number !== null && !dismissed && "Best original";
    return card({ ...member, note: sizeOf(member), badge }, urlOf({ id: member.id }));
  };
  const title = group.number === null ? "A shared part" : `Group ${group.number}`;
  const isCut = group.members.length < group.member_count || group.pairs.length < group.pair_count;
  return html(
    "section",
    { class: "group", tabindex: -1 },
    html("h2", {}, title, html("span", { class: "muted" }, ` · ${counted(group.member_count, "file")}`)),
    html("div", { class: "grid" }, group.members.map(tile)),
    html("ul", {}, group.pairs.map((pair) => row(pair, dismissed))),
    isCut && html("p", { class: "muted" }, "Only the first are shown. ", html("code", {}, "retrieval duplicates"), " lists them all."),
  );
}

function row(pair, dismissed) {
  const [a, b] = [pair.a, pair.b].map(nameOf);
  const relation = pair.identical ? "is the same file as" : RELATIONS[pair.relation];
  const problem = html("span", { class: "warning", role: "alert" });
  const toggle = button("", () => attempt(flip));
  const item = html(
    "li",
    { class: "row" },
    html(
      "p",
      {},
      html("span", { class: "statement" }, html("b", { title: pair.a }, a), ` ${relation} `, html("b", { title: pair.b }, b)),
      !pair.identical && html("span", { class: "muted" }, support(pair)),
      problem,
    ),
    button("Compare", () => attempt(compare)),
    toggle,
  );

  async function compare() {
    const evidence = await get("duplicates/points", { a: pair.key.a, b: pair.key.b });
    const query = { source: pair.a_id, box: pair.region, name: a };
    const result = { ...pair, ...evidence, id: pair.b_id, path: pair.b, metadata: {} };
    openViewer([{ query, result, summary: `${a} ${relation} this picture` }], 0);
  }

  async function flip() {
    await post("duplicates/dismiss", { ...pair.key, undo: dismissed });
    dismissed = !dismissed;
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
