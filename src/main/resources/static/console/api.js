// Firn's HTTP API. Paths are relative, so the console also works under a path prefix.

const TOKEN = "firn.token";
const READ_SECONDS = 60;

export const token = {
  get: () => sessionStorage.getItem(TOKEN),
  set: (value) => sessionStorage.setItem(TOKEN, value),
  forget: () => sessionStorage.removeItem(TOKEN),
};

export const address = (path) => new URL(path, location.href).href;

export const tablePath = (table) => `v1/tables/${encodeURIComponent(table)}`;

/** A reviver that keeps each number as the digits that were sent, where JavaScript would round it. */
export function exactly(_key, value, context) {
  if (typeof value !== "number") {
    return value;
  }
  if (!JSON.rawJSON) {
    throw new Error("Cannot show numbers exactly in this browser: use a newer one");
  }
  return JSON.rawJSON(context.source);
}

function unanswered(error) {
  throw new Error(
    error.name === "TimeoutError"
      ? `Cannot get an answer from Firn within ${READ_SECONDS} s`
      : "Cannot reach Firn: check that it is running",
  );
}

/**
 * The parsed reply. A failure is an Error with the problem's detail, and its `status` if there was a reply. Only reads
 * time out: giving up on a change would not stop it.
 */
export async function call(path, { method = "GET", headers = {}, json, body = JSON.stringify(json), reviver } = {}) {
  const all = {
    ...headers,
    ...(json && { "Content-Type": "application/json" }),
    ...(token.get() && { Authorization: `Bearer ${token.get()}` }),
  };
  const signal = method === "GET" ? AbortSignal.timeout(READ_SECONDS * 1000) : null;
  // With the cache on, a request would wait behind a hung one for the same address.
  const reply = await fetch(path, { method, headers: all, body, signal, cache: "no-store" }).catch(unanswered);
  if (!reply.ok) {
    const problem = await reply.json().catch(() => ({}));
    const message = problem.detail ?? `Cannot read the reply, which has status ${reply.status}`;
    throw Object.assign(new Error(message), { status: reply.status });
  }
  return JSON.parse(await reply.text().catch(unanswered), reviver);
}
