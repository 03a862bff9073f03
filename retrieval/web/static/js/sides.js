// The query and a result side by side, with what corresponds between them.

import { html } from "./dom.js";
import * as marks from "./marks.js";
import { picture } from "./picture.js";
import { LARGE } from "./previews.js";
import { nameOf, percent, placeOf } from "./wording.js";

export function sideBySide(query, result) {
  const ofMatch = (side) => (size) => [
    ...marks.sharedAreas(result, side, size),
    ...marks.correspondence(result, side),
    ...marks.differences(result, side),
  ];
  const ofLookAlike = (side) => (size) => [
    ...(!side && query.box ? marks.outline([marks.cornersOf(query.box)], size) : []),
    ...marks.regions(result, side),
  ];
  const figure = (source, side, { state, name }) =>
    html(
      "figure",
      {},
      picture(source, LARGE, { marks: (result.outline ? ofMatch : ofLookAlike)(side), state }),
      html("figcaption", { class: "muted name" }, name),
    );
  const pairs = marks
    .bestRegions(result)
    .map((pair, number) => regionPair(query, result, pair, number));
  return [
    html(
      "div",
      { class: "sides" },
      query && figure(query.source, 0, { name: "The query", ...query }),
      figure(result.id, 1, { name: placeOf(nameOf(result.path), result.position), ...result }),
    ),
    html("ol", { class: "region-pairs" }, pairs),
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
  item.style.setProperty("--hue", marks.hue(number));
  return item;
}
