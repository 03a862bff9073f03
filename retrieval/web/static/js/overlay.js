// The two pictures aligned by the match's homography, with a slider that wipes between them.

import { html } from "./dom.js";
import { matrixOf } from "./marks.js";
import { absence } from "./picture.js";
import { LARGE, previewOf, showing } from "./previews.js";
import { nameOf } from "./wording.js";

/** Of a pair that shares only parts, it shows the area with this number. */
export function overlay(query, result, number = 0) {
  const areas = result.relation === "shared_part" ? (result.areas ?? []) : [];
  const frame = html("div", { class: "aligned" });
  const wipe = ({ target }) => frame.style.setProperty("--wipe", `${target.value}%`);
  const slider = html("input", {
    type: "range",
    "aria-label": "Wipe between the two pictures",
    oninput: wipe,
  });
  frame.onpointerdown = frame.onpointermove = (event) => {
    if (!event.buttons) return;
    const { left, width } = frame.getBoundingClientRect();
    slider.value = (100 * (event.clientX - left)) / width;
    wipe({ target: slider });
  };
  align(frame, query, result, areas[number]).catch((error) => frame.replaceChildren(absence(error)));
  const label = (text) => html("span", { class: "muted name" }, text);
  const choose = (chosen) => {
    const next = overlay(query, result, chosen);
    element.replaceWith(next);
    next.querySelector(":checked").focus();
  };
  const element = html(
    "div",
    { class: "overlay" },
    areas.length > 1 && choiceOfArea(areas, number, choose),
    frame,
    html(
      "div",
      { class: "row" },
      label(query.name ?? "The query"),
      slider,
      label(result.name ?? nameOf(result.path)),
    ),
  );
  return element;
}

function choiceOfArea(areas, chosen, choose) {
  const choices = areas.map((_, number) => {
    const radio = html("input", { type: "radio", name: "area", onchange: () => choose(number) });
    radio.checked = number === chosen;
    return html("label", {}, radio, `Area ${number + 1}`);
  });
  return html("fieldset", { class: "segmented", "aria-label": "Shared area" }, choices);
}

/** The homography from the unit square to four corners. Heckbert, "Projective mappings". */
function toCorners([[x0, y0], [x1, y1], [x2, y2], [x3, y3]]) {
  const [x, y] = [x0 - x1 + x2 - x3, y0 - y1 + y2 - y3];
  const determinant = (x1 - x2) * (y3 - y2) - (x3 - x2) * (y1 - y2);
  const g = (x * (y3 - y2) - (x3 - x2) * y) / determinant;
  const h = ((x1 - x2) * y - x * (y1 - y2)) / determinant;
  return matrixOf([
    [x1 - x0 + g * x1, x3 - x0 + h * x3, x0],
    [y1 - y0 + g * y1, y3 - y0 + h * y3, y0],
    [g, h, 1],
  ]);
}

function boundsOf(corners) {
  const [xs, ys] = [0, 1].map((axis) => corners.map((corner) => corner[axis]));
  const [left, top] = [Math.min(...xs), Math.min(...ys)];
  return [left, top, Math.max(...xs) - left, Math.max(...ys) - top];
}

/** The frame is whichever of the two is the part, or else `area`. The other is warped into it. */
async function align(frame, query, result, area) {
  const previews = await Promise.all([previewOf(query.source, LARGE), previewOf(result.id, LARGE)]);
  const whole = ({ width, height }) => [0, 0, width, height];
  const toResult = area
    ? toCorners(area.outline).multiply(toCorners(area.query_outline).inverse())
    : matrixOf(result.homography);
  const part = area ? boundsOf(area.query_outline) : query.box;
  const [box, warps] =
    result.relation === "contains"
      ? [whole(previews[1]), [toResult, new DOMMatrix()]]
      : [part ?? whole(previews[0]), [new DOMMatrix(), toResult.inverse()]];
  const [x, y, width, height] = box;
  const images = previews.map((preview) =>
    showing(html("img", { alt: "", draggable: false }), preview),
  );
  await Promise.all(images.map((image) => image.decode()));

  frame.style.setProperty("--shape", width / height);
  frame.append(html("div", {}, images[1]), html("div", { class: "upper" }, images[0]), html("hr"));
  new ResizeObserver(() => {
    const toScreen = new DOMMatrix().scale(frame.clientWidth / width).translate(-x, -y);
    for (const [side, image] of images.entries()) {
      const { width, height } = previews[side];
      const toOriginal = [width / image.naturalWidth, height / image.naturalHeight];
      image.style.transform = toScreen.multiply(warps[side]).scale(...toOriginal);
    }
  }).observe(frame);
}
