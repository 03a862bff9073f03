// Previews come from the server, so that every format shows, and upright as the search saw it.

import { post, request } from "./api.js";

export const SMALL = 560;
export const LARGE = 2048;

const KEPT = 200;
const previews = new Map();

/** For a stored id or an uploaded File: { blob, width, height }, with the original's size. */
export function previewOf(source, side) {
  const key = source instanceof File ? source : `${source} ${side}`;
  if (!previews.has(key)) {
    previews.set(key, load(source, side));
    previews.get(key).catch(() => previews.delete(key));
    if (previews.size > KEPT) previews.delete(previews.keys().next().value);
  }
  return previews.get(key);
}

async function load(source, side) {
  const response = await (source instanceof File
    ? post("preview", { image: source, position: source.position })
    : request(`images/${encodeURIComponent(source)}/preview?side=${side}`));
  return {
    blob: await response.blob(),
    width: Number(response.headers.get("Original-Width")),
    height: Number(response.headers.get("Original-Height")),
  };
}

/** Shows a preview in an <img> or an SVG <image>. */
export function showing(element, { blob }) {
  const url = URL.createObjectURL(blob);
  element.setAttribute(element instanceof SVGElement ? "href" : "src", url);
  element.addEventListener("load", () => URL.revokeObjectURL(url), { once: true });
  return element;
}
