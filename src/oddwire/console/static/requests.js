// Talks to the JSON API. The token is kept for this tab and this port alone; a cookie would go to every port.

export class ApiError extends Error {
  /** The status is 0 if no answer came. */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const hasToken = () => "token" in sessionStorage;
export const forgetToken = () => sessionStorage.removeItem("token");
export const keepToken = (token) => sessionStorage.setItem("token", encodeURIComponent(token.trim()));

export async function send(method, path, body, signal) {
  const headers = { Authorization: `Bearer ${sessionStorage.token}`, "Content-Type": "application/json" };
  const response = await fetch(`api/${path}`, { method, headers, signal, body: JSON.stringify(body) }).catch(() => {
    throw new ApiError(0, "the console does not answer");
  });
  if (response.ok) return response.status === 204 ? null : response.json();
  const problem = await response.json().catch(() => ({ detail: response.statusText }));
  throw new ApiError(response.status, problem.detail);
}

export const get = (path, signal) => send("GET", path, undefined, signal);

/** Join the parts of a path, none of which can then name another route. */
export const path = (...parts) => parts.map(encodeURIComponent).join("/");

/** Wrap a load so that one runs at a time. Calls that come meanwhile are served by one more run. */
export function oneAtATime(load) {
  let [last, waiting] = [Promise.resolve(), null];
  const start = () => {
    waiting = null;
    return load();
  };
  return () => (waiting ??= last = last.then(start, start));
}
