// Groups of duplicates, between any subsets, to confirm by eye or dismiss.

import { get, request, withFields } from "./api.js";
import { decisions } from "./decisions.js";
import { button, byId, html } from "./dom.js";
import { followFinding } from "./finding.js";
import { groupSection } from "./group.js";
import { failure, heading, loading, notice, sentence, withCode } from "./notices.js";
import { Pages } from "./paging.js";
import { RELATIONS } from "./relations.js";
import { change, urlWith } from "./route.js";
import { SubsetField, suggest } from "./subset-field.js";
import { offerViews } from "./viewer.js";
import { counted } from "./wording.js";

const AT_ONCE = 12;
const UNFILTERED = { where: [], under: null, against: [], against_under: null, relation: [] };

const subsets = [
  new SubsetField(byId("ours"), { where: "where", under: "under" }),
  new SubsetField(byId("theirs"), { where: "against", under: "against_under" }),
];
const relations = Object.entries(RELATIONS).map(([value, { link }]) => {
  const box = html("input", { type: "checkbox", value });
  byId("relations").append(html("label", {}, box, link));
  return box;
});
byId("relations").onchange = () =>
  change({ relation: relations.filter((box) => box.checked).map((box) => box.value) });

export async function showDuplicates(route, signal) {
  const { where, under, against, against_under, relation } = route;
  const scope = { where, under, against, against_under };
  const show = (...elements) => signal.aborted || byId("groups").replaceChildren(...elements);
  for (const field of subsets) field.show(route);
  for (const box of relations) box.checked = relation.includes(box.value);
  for (const id of ["finding", "coverage"]) byId(id).replaceChildren();
  show(loading("Loading…"));
  try {
    show(...(await review(scope, relation, route.dismissed === "true", signal)));
  } catch (error) {
    show(failure(error, widening()));
  }
  get("folders", { under }, signal).then(suggest, () => {}); // Only for the fields' suggestions.
}

async function review(scope, relation, dismissed, signal) {
  const ask = (after, count) =>
    get("duplicates", { ...scope, relation, dismissed, after, count }, signal);
  const [views, title, shown] = [[], html("span"), new Set()];
  const decisionOn = decisions(dismissed, () => ask(0, 1).then(showCounts, () => {}));

  function showCounts({ total }) {
    title.textContent = `${counted(total, "group")} of ${dismissed ? "dismissed pairs" : "duplicates"}`;
    showCoverage(scope, signal);
  }

  /** Groups that were dismissed or pruned move the rest up, so go back to one that is on show. */
  async function load(next) {
    let after = Math.max(0, next - 1);
    let page = await ask(after, AT_ONCE + (next > 0));
    while (after > 0 && !(page.groups.length && shown.has(keyOf(page.groups[0])))) {
      after = Math.max(0, Math.min(after, page.total) - AT_ONCE);
      page = await ask(after, AT_ONCE + 1);
    }
    const listed = new Set(views.map(({ key }) => key));
    const items = page.groups.flatMap((group) => {
      const made = groupSection(group, decisionOn);
      shown.add(keyOf(group));
      if (made.views.every(({ key }) => listed.has(key))) return [];
      views.push(...made.views);
      return [made.section];
    });
    if (!items.length && page.next !== null) return load(page.next);
    suggest({ files: page.groups.flatMap((group) => group.members) });
    showCounts(page);
    return { ...page, items };
  }

  const first = await load(0);
  if (!dismissed) followFinding(scope, first.unsearched, signal);
  const href = urlWith({ dismissed: dismissed ? null : true });
  const other = html(
    "a",
    { class: "button", href },
    dismissed ? "Back to the groups" : "Dismissed pairs",
  );
  if (!first.total) return [nothing(dismissed, first.unsearched, other)];

  const pages = await Pages.restored(html("div"), first, load);
  offerViews(views, pages);
  const hint = dismissed
    ? "These stay out of every list until they are restored."
    : "Nothing here changes or deletes a file.";
  const outcome = html("p", { class: "muted outcome", role: "status" });
  const discard = !dismissed && discardButton({ ...scope, relation }, outcome);
  return [
    html("div", { class: "row top" }, heading(title, hint), discard, other),
    outcome,
    ...pages.elements,
  ];
}

const keyOf = ({ pairs }) =>
  JSON.stringify(pairs.map(({ a, b, a_id, b_id }) => [a, b, a_id, b_id]));

async function showCoverage(scope, signal) {
  const { sentences = [] } = await get("duplicates/coverage", scope, signal).catch(() => ({}));
  if (signal.aborted) return;
  byId("coverage").replaceChildren(...sentences.map((text) => html("p", {}, withCode(text))));
}

function discardButton(fields, outcome) {
  const element = button("Download the discard list", async () => {
    if (element.ariaDisabled === "true") return;
    element.ariaDisabled = true;
    outcome.textContent = "Checking the files on disk…";
    const said = await download(fields).catch((error) => sentence(error.message));
    outcome.replaceChildren(...withCode(said));
    element.ariaDisabled = false;
  });
  return element;
}

async function download(fields) {
  const list = await (await request(withFields("duplicates/discard", fields))).blob();
  const files = (await list.text()).split("\n").length - 1;
  if (!files) return "No file can go with nothing lost, so there is no list.";
  const href = URL.createObjectURL(list);
  html("a", { href, download: "discard.txt" }).click();
  URL.revokeObjectURL(href);
  return `\`discard.txt\` names ${counted(files, "file")} that can go with nothing lost. None was deleted.`;
}

const widening = () =>
  urlWith(UNFILTERED) !== urlWith({}) && button("Remove the filter", () => change(UNFILTERED));

function nothing(dismissed, unsearched, other) {
  const among = widening() ? " that pass the filter" : "";
  const [title, advice] = dismissed
    ? [
        "No dismissed pairs",
        `Pairs that you dismiss${among && ` and${among}`} are listed here, to be restored.`,
      ]
    : unsearched
      ? ["No duplicates on record", "Some images have yet to be searched for."]
      : ["No duplicates", `The search found no pairs${among}.`];
  return notice(title, advice, widening(), other);
}
