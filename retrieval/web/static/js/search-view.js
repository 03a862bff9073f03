// The results of a search or, until there is a query, the collection to choose one from.

import { get, post } from "./api.js";
import { card, paged } from "./cards.js";
import { button, byId, html } from "./dom.js";
import { areas, outlines, regions } from "./marks.js";
import { failure, heading, loading, notice } from "./notices.js";
import { boxOf, pickFile, showPanel, suggestFrom } from "./query-panel.js";
import { change, urlOfSearchBy } from "./route.js";
import { openViewer } from "./viewer.js";
import { RELATIONS } from "./relations.js";
import { counted, sizeOf, support } from "./wording.js";

const FIRST_TOP = 24;
const MOST_TOP = 1536;

export async function showSearch(route, signal, top = FIRST_TOP) {
  const results = byId("results");
  const hasQuery = Boolean(route.upload ?? route.id);
  showPanel(route);
  if (top === FIRST_TOP) results.replaceChildren(loading(hasQuery ? "Searching…" : "Loading…"));
  try {
    results.replaceChildren(...(await (hasQuery ? search : browse)(route, signal, top)));
  } catch (error) {
    if (signal.aborted) return;
    const another = hasQuery && button("Pick another picture", pickFile);
    results.replaceChildren(
      failure(error, () => showSearch(route, signal), ...widenings(route), another),
    );
  }
}

async function browse(route, signal) {
  async function load(after) {
    const { images, next } = await get("images", { after, where: route.where }, signal);
    suggestFrom(images.flatMap((image) => image.files));
    const tile = (image) =>
      card(
        { id: image.id, path: image.files[0].path, note: sizeOf(image) },
        urlOfSearchBy(image.id),
      );
    return { items: images.map(tile), next };
  }
  const first = await load(0);
  if (!first.items.length) return [nothingToSearch(route)];
  return [
    heading("The collection", "Choose a picture to search by it."),
    ...paged(html("div", { class: "grid" }), first, load),
  ];
}

async function search(route, signal, top) {
  const { upload, id, region, method, where } = route;
  const fields = { image: upload, id, region, method, where, top, points: true };
  const { status, results } = await (await post("search", fields, signal)).json();
  if (!results.length) {
    // A mistyped filter must not pass for "no match".
    const { images } = await get("images", { where, count: 1 }, signal);
    return [images.length ? nothingFound(status, route) : nothingToSearch(route)];
  }
  suggestFrom(results);

  const query = { source: upload ?? id, box: boxOf(region) };
  const views = results.map((result) => ({ query, result }));
  const tile = (result, index) => {
    const marks = (size) => (result.match ? outlines(areas(result, 1), size) : regions(result, 1));
    const badge = String(result.id) === id ? "The query" : RELATIONS[result.relation]?.badge;
    return card({ ...result, note: support(result), badge, marks }, () => openViewer(views, index));
  };
  const isFull = results.length === top && top < MOST_TOP;
  const more = button("Show more", () => showSearch(route, signal, 4 * top), { class: "more" });
  return [
    status === "match"
      ? heading(
          counted(results.length, "match", "matches"),
          "The outline is what a picture shares with the query. Open one to see why.",
        )
      : heading(
          counted(results.length, "look-alike"),
          "Ranked, not verified. Open one to see which regions correspond.",
        ),
    html("div", { class: region ? "grid" : "grid quiet" }, results.map(tile)),
    ...(isFull ? [more] : []),
  ];
}

function nothingFound(status, route) {
  if (status === "ranked") return nothingToSearch(route);
  const alike = button("Find look-alikes", () => change({ method: "similar" }), {
    class: "primary",
  });
  const [title, advice] =
    status === "too_little_detail"
      ? [
          "Too little detail",
          "This is too plain or too repetitive to locate. Choose a larger or busier part, or look for pictures like it.",
        ]
      : [
          "No match",
          "No picture could be shown to hold this. Drag a box around a distinctive part, or look for pictures like it.",
        ];
  return notice(title, advice, alike, ...widenings(route));
}

const nothingToSearch = (route) =>
  route.where.length
    ? notice(
        "Nothing passes the filter",
        "No file has metadata that meets every condition.",
        ...widenings(route),
      )
    : notice(
        "The collection is empty",
        "Fill it with `retrieval ingest FOLDER`, then reload this page.",
      );

const widenings = ({ region, where }) => [
  region && button("Search the whole picture", () => change({ region: null })),
  where.length > 0 && button("Remove the filter", () => change({ where: [] })),
];
