// Whose token the page has. It leaves out what that token may not do; the server enforces it.
//
// Each load of the page serves one token. When that ends, the page loads afresh, so that nothing
// which one person typed or began can reach the next.

import { adoptToken, currentToken, isOffline, request } from "./api.js";
import { randomId, session } from "./dom.js";

const CHECK_MS = 5000;

/** `name` is that of a named token. */
export const caller = { name: null, role: null, models: [] };

/** The name under which this tab reserves messages. A reload keeps it, and a duplicate does not. */
export const reviewer = session.get("reviewer") ?? randomId();
session.set("reviewer", null);
addEventListener("pageshow", () => session.set("reviewer", null));
addEventListener("pagehide", () => session.set("reviewer", reviewer));

export async function identify(signal) {
  if (!caller.role) Object.assign(caller, await request("GET", "v1/me", { signal }));
}

export const isAdmin = () => caller.role === "admin";

/** `kept` is what the next load is told. */
export function signOut(kept = {}) {
  if (session.hasEnded) return;
  if (!caller.name) localStorage.removeItem("name");
  session.end({ ...kept, reviewer });
  location.reload();
}

export function signInWith(token) {
  if (token === currentToken()) return;
  if (currentToken() || caller.role) signOut({ token });
  else adoptToken(token);
  session.set("ended", null);
}

/** A refusal fires "unauthorized", so even a tab that asks for nothing else learns of it. */
function checkAccess() {
  if (currentToken() && !document.hidden && !isOffline()) request("GET", "v1/me").catch(() => {});
}

setInterval(checkAccess, CHECK_MS);
document.addEventListener("visibilitychange", checkAccess);
