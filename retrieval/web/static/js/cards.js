// The tiles of a grid, and a grid that is fetched a page at a time.

import { button, html } from "./dom.js";
import { picture } from "./picture.js";
import { SMALL } from "./previews.js";
import { nameOf } from "./wording.js";

/** A link if `action` is a URL, and otherwise a button that calls it. */
export function card({ id, path, note, badge, marks }, action) {
  const [tag, attributes] =
    typeof action === "string" ? ["a", { href: action }] : ["button", { onclick: action }];
  return html(
    tag,
    { class: "card", title: path, ...attributes },
    picture(id, SMALL, { marks }),
    html(
      "div",
      { class: "caption" },
      html("b", { class: "name" }, nameOf(path)),
      badge && html("span", { class: "badge" }, badge),
      html("span", { class: "muted" }, note),
    ),
  );
}

/** Adds `page.items` to a list, and while there is a `page.next`, a button for `load(next)`. */
export function paged(list, page, load) {
  list.append(...page.items);
  if (page.next === null) return [list];
  const more = button("Show more", showMore, { class: "more" });
  async function showMore() {
    more.disabled = true;
    try {
      page = await load(page.next);
      list.append(...page.items);
      more.textContent = "Show more";
      more.hidden = page.next === null;
      page.items[0]?.focus({ preventScroll: true });
    } catch (error) {
      more.textContent = `${error.message}. Try again`;
    }
    more.disabled = false;
  }
  return [list, more];
}
