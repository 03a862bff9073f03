// A picture as an SVG whose units are the original's pixels, so that marks need no conversion.

import { html, svg, whenNear } from "./dom.js";
import { previewOf, showing } from "./previews.js";

/** `marks(preview)` returns what to draw on it, and `crop` is the box to show. */
export function picture(source, side, { marks = () => [], crop } = {}) {
  const frame = html("div", { class: "picture" });
  whenNear(frame, async () => {
    try {
      const preview = await previewOf(source, side);
      const { width, height } = preview;
      const image = showing(svg("image", { width, height, preserveAspectRatio: "none" }), preview);
      const viewBox = (crop ?? [0, 0, width, height]).join(" ");
      const preserveAspectRatio = crop ? "xMidYMid slice" : "xMidYMid";
      frame.style.setProperty("--shape", width / height);
      frame.append(svg("svg", { viewBox, preserveAspectRatio }, image, marks(preview)));
    } catch (error) {
      frame.append(absence(error));
    }
  });
  return frame;
}

export function absence(error) {
  const [title, advice] =
    error.status === 410
      ? [
          "Original offline",
          "It can still be searched. Reconnect or re-ingest its folder to see it.",
        ]
      : ["No preview", error.message];
  return html(
    "p",
    { class: "absent", title: error.message },
    html("b", {}, title),
    html("span", {}, advice),
  );
}
