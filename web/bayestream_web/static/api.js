import { session } from "./dom.js";

const RETRY_MS = 1500;

/** Fires "away" (with the cause), "back" and "unauthorized". */
export const connection = new EventTarget();
let isAway = false;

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
  do await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  while (!(await fetch("healthz").catch(() => null))?.ok);
  isAway = false;
  connection.dispatchEvent(new Event("back"));
}

/** A failure is an Error with the server's `code`. */
export async function request(method, path, { query = {}, body, file, signal, raw } = {}) {
  const headers = { "Content-Type": file ? "application/octet-stream" : "application/json" };
  if (session.get("token")) headers.Authorization = `Bearer ${session.get("token")}`;
  let failure = { code: "unreachable", error: "the Bayestream server does not answer" };
  try {
    const options = { method, headers, signal, body: file ?? JSON.stringify(body) };
    const reply = await fetch(path + queryOf(query), options);
    if (reply.status === 204) return null;
    if (reply.ok) return await (raw ? reply.blob() : reply.json());
    failure = await reply.json();
  } catch (error) {
    if (signal?.aborted) throw error;
  }
  if (failure.code === "unreachable") awaitReturn(failure.error);
  if (failure.code === "unauthorized") connection.dispatchEvent(new Event("unauthorized"));
  throw Object.assign(new Error(failure.error), failure);
}

/** Reads end with the view that asked. Writes are always seen through. */
export function modelApi(model, signal) {
  const base = `v1/models/${encodeURIComponent(model)}`;
  const write = (method) => (path, body, query) => request(method, base + path, { body, query });
  return {
    get: (path, query) => request("GET", base + path, { query, signal }),
    post: write("POST"),
    put: write("PUT"),
    patch: write("PATCH"),
    upload: (file, query) => request("POST", `${base}/seed`, { file, query }),
    download: (query) => request("GET", `${base}/download`, { query, raw: true }),
    // The id is in the body, since a browser would take an id such as ".." out of a path.
    label: (id, label, by) => write("POST")("/examples", { id, label, by }),
  };
}

export const isOffline = () => isAway;
