// Elements are built from nodes and never from markup, so that users' text stays text.

export const byId = (id) => document.getElementById(id);

export const html = (tag, ...rest) => filled(document.createElement(tag), ...rest);

export const svg = (tag, ...rest) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), ...rest);

function filled(element, attributes = {}, ...children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

export const button = (label, onclick, attributes = {}) =>
  html("button", { type: "button", onclick, ...attributes }, label);

/** For screen readers. */
export function announce(text) {
  byId("announcer").textContent = text;
}

/** Calls back once, when the element is about to scroll into view. */
export function whenNear(element, callback) {
  const observer = new IntersectionObserver(
    (entries) => {
      if (!entries.some((entry) => entry.isIntersecting)) return;
      observer.disconnect();
      callback();
    },
    { rootMargin: "400px" },
  );
  observer.observe(element);
}
