// One result beside its query, with the evidence.

import { byId, html } from "./dom.js";
import { areas, correspondence, hue, bestRegions, outlines, regions } from "./marks.js";
import { overlay } from "./overlay.js";
import { picture } from "./picture.js";
import { LARGE } from "./previews.js";
import { urlOfSearchBy } from "./route.js";
import { RELATIONS, UNVERIFIED } from "./relations.js";
import { nameOf, percent, support, textOf } from "./wording.js";

const dialog = byId("viewer");
let views = [];
let current = 0;

/** Each view is { query: { source, box, name }, result, summary }; name and summary may be absent. */
export function openViewer(all, index) {
  views = all;
  if (!dialog.open) dialog.showModal();
  show(index);
}

export const closeViewer = () => dialog.close();

function show(index) {
  current = (index + views.length) % views.length;
  const {
    query,
    result,
    summary = RELATIONS[result.relation]?.badge ?? UNVERIFIED,
  } = views[current];
  const isOverlay =
    Boolean(result.outline) && byId("layout").querySelector(":checked").value === "overlay";
  byId("viewer-title").textContent = nameOf(result.path);
  byId("viewer-summary").textContent = [summary, support(result)].filter(Boolean).join(" · ");
  byId("viewer-tools").hidden = !result.outline;
  byId("previous").hidden = byId("next").hidden = views.length === 1;
  dialog.classList.toggle("overlaid", isOverlay);
  byId("stage").replaceChildren(
    ...(isOverlay ? [overlay(query, result)] : sideBySide(query, result)),
  );
  byId("viewer-facts").replaceChildren(
    facts(result),
    html("a", { class: "button", href: urlOfSearchBy(result.id) }, "Search by this picture"),
  );
}

function sideBySide(query, result) {
  const marks = (side) => (size) => {
    if (!result.outline) return regions(result, side);
    return [...outlines(areas(result, side), size), ...correspondence(result, side)];
  };
  const figure = (source, side, caption) =>
    html(
      "figure",
      {},
      picture(source, LARGE, { marks: marks(side) }),
      html("figcaption", { class: "muted name" }, caption),
    );
  return [
    html(
      "div",
      { class: "sides" },
      figure(query.source, 0, query.name ?? "The query"),
      figure(result.id, 1, nameOf(result.path)),
    ),
    html(
      "ol",
      { class: "region-pairs" },
      bestRegions(result).map((pair, number) => regionPair(query, result, pair, number)),
    ),
  ];
}

function regionPair(query, result, pair, number) {
  const item = html(
    "li",
    { "data-pair": number, tabindex: 0 },
    picture(query.source, LARGE, { crop: pair.query_box }),
    picture(result.id, LARGE, { crop: pair.box }),
    html("span", { class: "muted" }, `${percent(pair.likeness)} alike`),
  );
  item.style.setProperty("--hue", hue(number));
  return item;
}

function facts(result) {
  const rows = [
    ...(result.paths ?? [result.path]).map((path) => ["File", path]),
    ...(result.outline
      ? [
          [
            "Points span",
            `${percent(result.query_coverage)} of the query, ${percent(result.image_coverage)} of this picture`,
          ],
        ]
      : []),
    ...Object.entries(result.metadata).map(([key, value]) => [key, textOf(value)]),
  ];
  return html(
    "dl",
    {},
    rows.flatMap(([term, value]) => [html("dt", {}, term), html("dd", {}, value)]),
  );
}

/** Pointing at a triangle or a region picks out its twin. */
function highlight(event) {
  const pair = event.target.closest("[data-pair]")?.dataset.pair;
  for (const element of dialog.querySelectorAll("[data-pair]")) {
    element.classList.toggle("faded", pair !== undefined && element.dataset.pair !== pair);
  }
}

byId("close").onclick = closeViewer;
byId("previous").onclick = () => show(current - 1);
byId("next").onclick = () => show(current + 1);
byId("layout").onchange = () => show(current);
dialog.addEventListener("pointerover", highlight);
dialog.addEventListener("focusin", highlight);
dialog.addEventListener("keydown", ({ key, target }) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (!step || target.matches("[type=radio], [type=range]")) return;
  byId("close").focus(); // The focused element may be about to be replaced.
  show(current + step);
});
