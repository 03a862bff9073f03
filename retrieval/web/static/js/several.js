// What was found for each picture of an uploaded document, archive or video.

import { html } from "./dom.js";
import { heading } from "./notices.js";
import { Pages } from "./paging.js";
import { picture } from "./picture.js";
import { SMALL } from "./previews.js";
import { urlWith } from "./route.js";
import { partOf } from "./uploads.js";
import { counted, positionOf, visible } from "./wording.js";

const MOST_SHOWN = 5;
const OUTCOMES = { no_match: "No match", too_little_detail: "Too little detail" };

/** `load(after)` gives a further answer, and `tile(result, caveat, query)` a result's card. */
export async function partsShown(file, first, load, tile) {
  const title = html("span");
  let [searched, found] = [0, 0];

  function pageOf({ status, answers, next }) {
    const hits = answers.filter(({ results }) => results.length);
    const misses = answers.filter(({ results }) => !results.length);
    [searched, found] = [searched + answers.length, found + hits.length];
    const all = `${next === null ? "" : "the first "}${counted(searched, "picture")}`;
    title.textContent =
      status === "ranked"
        ? `Look-alikes for ${all}`
        : `${found || "None"} of ${all} ${found === 1 ? "matches" : "match"}`;
    const items = hits.map((answer) => section(nameOf(answer), tilesOf(answer)));
    if (misses.length) items.push(section("Not found", misses.map(ownCard)));
    return { items, next };
  }

  function tilesOf(answer) {
    const query = { source: sourceOf(answer), box: null, name: nameOf(answer) };
    const results = answer.results.slice(0, MOST_SHOWN);
    return [ownCard(answer), ...results.map((result) => tile(result, null, query))];
  }

  function ownCard(answer) {
    const { status, message, results } = answer;
    const source = sourceOf(answer);
    const isRead = status !== "error";
    const note = results.length > MOST_SHOWN ? "Open it for more results" : OUTCOMES[status];
    const caption = html(
      "div",
      { class: "caption" },
      html("b", { class: "name" }, nameOf(answer)),
      html("span", { class: "muted" }, isRead ? note : visible(message)),
    );
    if (!isRead) return html("div", { class: "card" }, caption);
    const badge = results.length > 0 && html("span", { class: "badge" }, "The query");
    const href = urlWith({ position: source.position });
    return html("a", { class: "card", href }, picture(source, SMALL), caption, badge);
  }

  const sourceOf = (answer) => partOf(file, JSON.stringify(answer.query_position ?? {}));
  const nameOf = (answer) => positionOf(answer.query_position) || visible(file.name);

  const list = html("div", { class: "parts" });
  const pages = await Pages.restored(list, pageOf(first), async (next) => pageOf(await load(next)));
  return { title: heading(title, "Choose a picture of the file to search for it alone."), pages };
}

const section = (title, tiles) =>
  html(
    "section",
    { tabindex: -1 },
    html("h2", {}, title),
    html("div", { class: "grid" }, tiles),
  );
