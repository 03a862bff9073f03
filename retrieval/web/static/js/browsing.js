// The collection, by folder and by name, in a chosen order.

import { get } from "./api.js";
import { card } from "./cards.js";
import { button, byId, html } from "./dom.js";
import { heading, nothingToSearch, notice, widenings, withinFilter } from "./notices.js";
import { Pages } from "./paging.js";
import { picture } from "./picture.js";
import { SMALL } from "./previews.js";
import { change, urlOfSearchBy, urlWith } from "./route.js";
import { suggest } from "./subset-field.js";
import { bytesOf, counted, dateOf, line, nameOf, sizeOf, visible } from "./wording.js";

const FOLDERS_AT_ONCE = 24;
const ORDERS = {
  added: "First ingested",
  name: "Name",
  path: "Folder and name",
  newest: "Newest file",
  largest: "Most pixels",
};

export async function browse(route, signal) {
  const { name, where, under, order } = route;
  async function load(after) {
    const { images, next } = await get("images", { name, where, under, order, after }, signal);
    suggest({ files: images.flatMap((image) => image.files) });
    return { items: images.map((image) => tile(image, order)), next };
  }
  const [first, folder] = await Promise.all([
    load(0),
    get("folders", { name, where, under }, signal),
  ]);
  if (!first.items.length) return [name ? noSuchName(route) : nothingToSearch(route)];
  suggest({ folders: folder.folders });

  const pages = await Pages.restored(html("div", { class: "grid" }), first, load);
  const title = counted(folder.images, "picture") + (name ? ` named “${visible(name)}”` : "");
  const links = folder.folders.map(folderLink);
  return [
    html(
      "div",
      { class: "row top" },
      heading(title, "Choose one to search by it."),
      sorting(order),
    ),
    ...(under ? [trail(under)] : []),
    ...Pages.of(html("nav", { class: "folders", "aria-label": "Folders" }), links, FOLDERS_AT_ONCE)
      .elements,
    ...pages.elements,
  ];
}

function tile(image, order) {
  const [file] = image.files;
  const notes = [
    line(sizeOf(image), bytesOf(file.size)),
    order === "newest" && dateOf(file.modified),
  ];
  const paths = [...new Set(image.files.map(({ path }) => path))];
  const url = urlOfSearchBy(image.id, file.path);
  return card(picture(image.id, SMALL), { paths, position: file.position, notes }, url);
}

function sorting(order) {
  const options = Object.entries(ORDERS).map(([value, text]) => html("option", { value }, text));
  const onchange = ({ target }) => change({ order: target.value });
  const select = html("select", { id: "order", "aria-label": "Sort by", onchange }, options);
  select.value = order;
  return select;
}

const folderLink = ({ path, images }) =>
  html(
    "a",
    { class: "button", href: urlWith({ under: path }), title: visible(path) },
    html("span", { class: "name" }, `${nameOf(path)}/`),
    html("span", { class: "muted" }, images.toLocaleString("en")),
  );

/** Links to everything, and to each folder above this one. */
function trail(folder) {
  const steps = folder.split("/").map((name, depth, names) => {
    const href = urlWith({ under: names.slice(0, depth + 1).join("/") });
    return name && html("a", { href }, visible(name));
  });
  const everything = html("a", { href: urlWith({ under: null }) }, "All folders");
  return html("nav", { class: "trail muted", "aria-label": "Folders above" }, everything, steps);
}

function noSuchName(route) {
  const byWords = () => change({ name: null, text: route.name });
  return notice(
    "No such name",
    `No path${withinFilter(route)} has “${visible(route.name)}” in it.`,
    !byId("find-by").hidden &&
      button("Search for what it describes", byWords, { class: "primary" }),
    button("Show every name", () => change({ name: null })),
    ...widenings(route),
  );
}
