// A field that chooses files by folder and by metadata, and shows each choice as a chip.

import { button, byId, html } from "./dom.js";
import { change, route } from "./route.js";
import { nameOf, textOf, visible } from "./wording.js";

const CONDITION = /^[^/].*([=<>]|\?$)/;
const MOST_SUGGESTIONS = 300;

const offered = { folders: [], conditions: [] };

/** Offers these folders, and the metadata of these files, in every such field. */
export function suggest({ folders, files }) {
  if (folders) offered.folders = folders.map(({ path }) => path);
  if (files) offered.conditions = [...new Set(files.flatMap(conditionsMetBy))].sort();
  const values = [offered.folders, offered.conditions].flatMap((all) =>
    all.slice(0, MOST_SUGGESTIONS),
  );
  const options = values.map((value) => html("option", { value }));
  byId("suggestions").replaceChildren(...options);
}

const conditionsMetBy = ({ metadata }) =>
  Object.entries(metadata).flatMap(([key, values]) =>
    [values].flat().map((value) => `${key}=${textOf(value)}`),
  );

export class SubsetField {
  #chips = html("div", { class: "chips" });

  /**
   * `where` and `under` are the route's names for the conditions and the folder.
   * `onName` gets text that is neither a condition nor a known folder.
   */
  constructor(form, { where, under, onName = (text) => change({ [under]: text }) }) {
    Object.assign(this, { where, under, onName, input: form.querySelector("input") });
    form.append(this.#chips);
    form.onsubmit = (event) => {
      event.preventDefault();
      const text = this.input.value.trim();
      form.reset();
      if (text) this.#add(text);
    };
  }

  show({ [this.where]: conditions, [this.under]: folder }) {
    const without = (condition) => ({
      [this.where]: conditions.filter((each) => each !== condition),
    });
    this.#chips.replaceChildren(
      ...(folder ? [this.#chip(`${nameOf(folder)}/`, folder, { [this.under]: null })] : []),
      ...conditions.map((condition) => this.#chip(condition, condition, without(condition))),
    );
  }

  #add(text) {
    const named = offered.folders.filter((path) => path.endsWith(`/${text}`));
    if (CONDITION.test(text))
      change({ [this.where]: [...new Set([...route()[this.where], text])] });
    else if (named.length === 1) change({ [this.under]: named[0] });
    else if (text.startsWith("/")) change({ [this.under]: text.replace(/(?<=.)\/+$/, "") });
    else this.onName(text);
  }

  #chip(label, whole, changes) {
    const remove = () => {
      change(changes);
      this.input.focus();
    };
    const title = visible(whole);
    return button(label, remove, {
      class: "chip",
      title,
      "aria-label": `Remove the filter ${title}`,
    });
  }
}

/** A subset in words, such as "/photos/train and taken>=2020". */
export const subsetOf = (under, where) => visible([under ?? [], where].flat().join(" and "));
