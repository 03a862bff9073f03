// The HTTP API. The token is kept in this origin's storage, which other ports cannot read.

export const rememberToken = (token) => localStorage.setItem("token", token);
export const hasToken = () => localStorage.getItem("token") !== null;

export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export async function request(path, { headers, ...options } = {}) {
  const authorization = `Bearer ${localStorage.getItem("token") ?? ""}`;
  let response;
  try {
    response = await fetch(`/api/${path}`, { ...options, headers: { ...headers, authorization } });
  } catch (error) {
    if (error.name === "AbortError") throw error;
    throw new ApiError(0, "The server does not answer. Check that `retrieval serve` is running");
  }
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event("unauthorised"));
  const failure = await response.json().catch(() => ({
    message: "The server failed. The terminal that runs `retrieval serve` says why",
  }));
  throw new ApiError(response.status, failure.message);
}

export async function get(path, fields = {}, signal) {
  return (await request(`${path}?${filled(new URLSearchParams(), fields)}`, { signal })).json();
}

export function post(path, fields, signal) {
  return request(path, { method: "POST", body: filled(new FormData(), fields), signal });
}

export function postJson(path, value) {
  const headers = { "Content-Type": "application/json" };
  return request(path, { method: "POST", headers, body: JSON.stringify(value) });
}

/** A list becomes a repeated field, and null is left out. */
export function filled(form, fields) {
  for (const [name, values] of Object.entries(fields)) {
    for (const value of [values ?? []].flat()) form.append(name, value);
  }
  return form;
}
