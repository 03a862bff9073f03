// The states in which there is nothing to show. Each says what to do next.

import { announce, button, html } from "./dom.js";

export function notice(title, advice, ...actions) {
  announce(`${title}. ${advice}`);
  return html(
    "div",
    { class: "notice" },
    html("h2", {}, title),
    html("p", {}, withCode(advice)),
    html("div", { class: "row" }, actions),
  );
}

/** The server's message, with a way to try again if the request was not at fault. */
export function failure(error, retry, ...remedies) {
  const message = sentence(error.message.replace(/^--(where|region)/, "$1"));
  const isRefusal = error.status >= 400 && error.status < 500;
  const element = isRefusal
    ? notice("Nothing to show", message, ...remedies)
    : notice(
        error.status === 503 ? "The database is unreachable" : "Something went wrong",
        message,
        button("Try again", retry, { class: "primary" }),
      );
  element.classList.add("failure");
  return element;
}

export function heading(title, hint) {
  announce(title);
  return html(
    "header",
    { class: "heading" },
    html("h1", {}, title),
    html("p", { class: "muted" }, hint),
  );
}

export function loading(title) {
  const blanks = Array.from({ length: 6 }, () => html("div", { class: "card blank" }));
  return html(
    "div",
    { class: "loading" },
    heading(title, "One moment."),
    html("div", { class: "grid" }, blanks),
  );
}

/** A leading file name keeps its case. */
const sentence = (text) => `${text.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase())}.`;

/** Text between backticks is a command. */
export const withCode = (text) =>
  text.split("`").map((part, index) => (index % 2 ? html("code", {}, part) : part));
