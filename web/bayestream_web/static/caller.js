// Whose token the page has. It leaves out what that token may not do; the server enforces it.

import { request } from "./api.js";
import { session } from "./dom.js";

/** `name` is that of a named token. */
export const caller = { name: null, role: null, models: [] };
let knownToken;

export async function identify(signal) {
  const token = session.get("token");
  if (token === knownToken) return;
  Object.assign(caller, await request("GET", "v1/me", { signal }));
  knownToken = token;
}

export const isAdmin = () => caller.role === "admin";
