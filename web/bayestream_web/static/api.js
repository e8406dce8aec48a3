import { session } from "./dom.js";

const RETRY_MS = 1500;
const PATIENCE_MS = 10000;

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Fires "away" (with the cause), "back" and "unauthorized". */
export const connection = new EventTarget();
let isAway = false;

// It is not read from the tab again, so that no retry can go out under the next person's token.
let ownToken = session.get("token");

export const currentToken = () => ownToken;

/** For a page that has no token yet. */
export function adoptToken(token) {
  ownToken = token;
  session.set("token", token);
}

export function queryOf(values) {
  const pairs = Object.entries(values).flatMap(([name, value]) =>
    [value]
      .flat()
      .filter((each) => each != null && each !== "")
      .map((each) => [name, each]),
  );
  return pairs.length ? `?${new URLSearchParams(pairs)}` : "";
}

async function awaitReturn(cause) {
  if (isAway) return;
  isAway = true;
  connection.dispatchEvent(new CustomEvent("away", { detail: cause }));
  do await pause(RETRY_MS);
  while (!(await fetch("healthz").catch(() => null))?.ok);
  isAway = false;
  connection.dispatchEvent(new Event("back"));
}

/** A failure is an Error with the server's `code` and `problem`. No body gives the headers. */
export async function request(method, path, given = {}) {
  const { query = {}, body, file, raw, token = ownToken, ...rest } = given;
  const headers = { "Content-Type": file ? "application/octet-stream" : "application/json" };
  if (token) headers.Authorization = `Bearer ${token}`;
  let failure = { code: "unreachable", error: "the Bayestream server does not answer" };
  try {
    const options = { method, headers, body: file ?? JSON.stringify(body), ...rest };
    const reply = await fetch(path + queryOf(query), options);
    if (reply.status === 204) return reply.headers;
    if (reply.ok) return await (raw ? reply.blob() : reply.json());
    failure = await reply.json();
  } catch (error) {
    if (error.name === "AbortError") throw error;
  }
  if (failure.code === "unreachable") awaitReturn(failure.error);
  if (failure.code === "unauthorized" && token === ownToken)
    connection.dispatchEvent(new Event("unauthorized"));
  throw Object.assign(new Error(failure.problem?.page_message ?? failure.error), failure);
}

/** For a job that is safe to repeat: after a lost reply, only a repeat tells what happened. */
export async function untilAnswered(job) {
  for (;;) {
    try {
      return await job();
    } catch (error) {
      if (error.code !== "unreachable") throw error;
      await pause(RETRY_MS);
    }
  }
}

const writes = new Set(); // that are under way, each with its count of tries

/** The same for a person's work, which the page must not leave behind without a word. */
export async function untilSaved(job) {
  const write = { tries: 0 };
  writes.add(write);
  try {
    return await untilAnswered(() => job((write.tries += 1)));
  } finally {
    writes.delete(write);
  }
}

/** Null if no such work is under way. An earlier try may have got through. */
export const unsaved = () =>
  writes.size ? { mayBeSaved: [...writes].some(({ tries }) => tries > 1) } : null;

/** A refusal that the page itself makes, perhaps of one `input`. */
export const refusal = (message, input) =>
  Object.assign(new Error(message), { code: "invalid_input", input });

/** Reads end with the view that asked. Writes are always seen through. */
export function modelApi(model, signal) {
  const base = `v1/models/${encodeURIComponent(model)}`;
  const write = (method) => (path, body, query) => request(method, base + path, { body, query });
  return {
    get: (path, query) => request("GET", base + path, { query, signal }),
    post: write("POST"),
    /** For what changes nothing. It waits for a server that is away. */
    preview: (path, body) => untilAnswered(() => request("POST", base + path, { body, signal })),
    put: write("PUT"),
    patch: write("PATCH"),
    delete: (path) => request("DELETE", base + path),
    drop: () => request("DELETE", base, { query: { confirm: model } }),
    upload: (file, query) => request("POST", `${base}/seed`, { file, query }),
    download: (query) => request("GET", `${base}/download`, { query, raw: true }),
    /** Gives up on a server that hangs. With `keepalive`, it is sent even if the tab closes. */
    postBriefly: (path, body, keepalive = false) =>
      request("POST", base + path, { body, keepalive, signal: AbortSignal.timeout(PATIENCE_MS) }),
  };
}

export const isOffline = () => isAway;
