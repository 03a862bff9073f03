// What is drawn on pictures, in the pixels of their originals.

import { svg } from "./dom.js";

const MOST_REGIONS = 6;

/** Bright colours, each far from the ones just before it. */
export const hue = (number) => `hsl(${(number * 222.5) % 360} 100% 65%)`;

export const cornersOf = ([x, y, width, height]) => [
  [x, y],
  [x + width, y],
  [x + width, y + height],
  [x, y + height],
];

/** One side of a match's areas: 0 for the query and 1 for the result. */
export const areas = (result, side) =>
  result.areas.map((area) => (side ? area.outline : area.query_outline));

/** Dims all but the outlines. A dot marks the corner of each that is its top left in the query. */
export function outlines(shapes, { width, height }) {
  const d = `M0,0H${width}V${height}H0Z ${shapes.map((each) => `M${each.join(" ")}Z`).join(" ")}`;
  return [
    svg("svg", { width, height }, svg("path", { class: "veil", d })),
    ...shapes.flatMap((corners) => [
      ...edged("polygon", { class: "outline", points: corners.join(" ") }),
      ...edged("path", { class: "origin", d: `M${corners[0]}h0` }),
    ]),
  ];
}

/** One side of the verified pairs: 0 for the query and 1 for the result. */
export function correspondence({ points, triangles }, side) {
  const places = points.map((pair) => pair.slice(2 * side, 2 * side + 2));
  const d = places.map((place) => `M${place}h0`).join("");
  return [
    svg("g", { class: "points" }, edged("path", { d })),
    ...triangles.map((rows, number) =>
      paired(
        "triangle",
        number,
        rows.map((row) => places[row]),
      ),
    ),
  ];
}

const weight = ({ likeness, query_box: [, , width, height] }) => likeness * (width * height) ** 0.5;

export const bestRegions = (result) =>
  (result.regions ?? []).toSorted((a, b) => weight(b) - weight(a)).slice(0, MOST_REGIONS);

export const regions = (result, side) =>
  bestRegions(result).map((pair, number) =>
    paired("region", number, cornersOf(side ? pair.box : pair.query_box)),
  );

/** A shape with a twin of the same colour and number in the other picture. */
function paired(kind, number, corners) {
  const shape = edged("polygon", { points: corners.join(" ") });
  return svg("g", { class: kind, color: hue(number), "data-pair": number }, shape);
}

/** A dark copy lies beneath, so that the mark shows on any background. */
const edged = (tag, attributes) => [
  svg(tag, { ...attributes, class: `edge ${attributes.class ?? ""}` }),
  svg(tag, attributes),
];
