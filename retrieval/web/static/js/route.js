// What the page shows is in its URL. An upload cannot be, so its history entry has a key to it.

import { filled } from "./api.js";

const DEFAULTS = { view: "search", method: "triangles" };
const uploads = new Map();

export function route() {
  const fields = new URLSearchParams(location.search);
  return {
    view: fields.get("view") === "duplicates" ? "duplicates" : DEFAULTS.view,
    method: fields.get("method") ?? DEFAULTS.method,
    id: fields.get("id"),
    region: fields.get("region"),
    where: fields.getAll("where"),
    dismissed: fields.get("dismissed"),
    upload: uploads.get(history.state) ?? null,
  };
}

export function urlOf({ upload, ...fields }) {
  const unusual = Object.entries(fields).filter(([name, value]) => value !== DEFAULTS[name]);
  const query = filled(new URLSearchParams(), Object.fromEntries(unusual)).toString();
  return query ? `/?${query.replaceAll("%2C", ",")}` : "/";
}

export function visit(url, upload = null) {
  const key = crypto.randomUUID();
  uploads.set(key, upload);
  history.pushState(key, "", url);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** Changes some of the route, and keeps the rest. */
export function change(changes) {
  const next = { ...route(), ...changes };
  visit(urlOf(next), next.upload);
}

export function urlOfSearchBy(id) {
  const { method, where } = route();
  return urlOf({ id, method, where });
}
