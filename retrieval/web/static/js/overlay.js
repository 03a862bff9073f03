// The two pictures aligned by the match's homography, with a slider that wipes between them.

import { html } from "./dom.js";
import { matrixOf } from "./marks.js";
import { absence } from "./picture.js";
import { LARGE, previewOf, showing } from "./previews.js";
import { nameOf } from "./wording.js";

export function overlay(query, result) {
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
  align(frame, query, result).catch((error) => frame.replaceChildren(absence(error)));
  const label = (text) => html("span", { class: "muted name" }, text);
  return html(
    "div",
    { class: "overlay" },
    frame,
    html(
      "div",
      { class: "row" },
      label(query.name ?? "The query"),
      slider,
      label(result.name ?? nameOf(result.path)),
    ),
  );
}

/** The frame is whichever of the two is the part, and the other is warped into it. */
async function align(frame, query, result) {
  const previews = await Promise.all([previewOf(query.source, LARGE), previewOf(result.id, LARGE)]);
  const whole = ({ width, height }) => [0, 0, width, height];
  const toResult = matrixOf(result.homography);
  const [box, warps] =
    result.relation === "contains"
      ? [whole(previews[1]), [toResult, new DOMMatrix()]]
      : [query.box ?? whole(previews[0]), [new DOMMatrix(), toResult.inverse()]];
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
