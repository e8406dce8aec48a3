// The address is #/MODEL/VIEW?place, #/models or #/new. Each visit draws its view afresh.

import {
  connection,
  currentToken,
  isOffline,
  modelApi,
  pause,
  queryOf,
  request,
  unsaved,
} from "./api.js";
import { caller, identify, isAdmin, signInWith, signOut } from "./caller.js";
import { fill, h, session } from "./dom.js";
import "./double-click.js";
import { sentence } from "./format.js";
import { heading } from "./parts/pieces.js";
import { empty, failed, loading } from "./parts/states.js";
import { drawPreferences, drawSidebar } from "./sidebar.js";
import { create } from "./views/create.js";
import { deadLetters } from "./views/dead-letters.js";
import { examples } from "./views/examples.js";
import { labels } from "./views/labels.js";
import { allModels } from "./views/models.js";
import { overview } from "./views/overview.js";
import { signIn } from "./views/sign-in.js";
import { suspects } from "./views/suspects.js";
import { topics } from "./views/topics.js";
import { tryIt } from "./views/try-it.js";
import { waiting } from "./views/waiting.js";

const VIEWS = new Map([
  ["overview", { title: "Overview", draw: overview }],
  ["review", { title: "Review", draw: waiting }],
  ["suspects", { title: "Suspects", draw: suspects, under: "review" }],
  ["topics", { title: "Topics", draw: topics }],
  ["try", { title: "Try it", draw: tryIt }],
  ["examples", { title: "Examples", draw: examples }],
  ["labels", { title: "Labels", draw: labels }],
  ["dead", { title: "Dead letters", draw: deadLetters, under: "overview", isForAdmins: true }],
]);

let visit = null;
let health = null;
let models = null;
let drawer = null; // the open one, with the address of the view under it

function pageOf(root, model, view, params, signal) {
  const link = (to, place = {}) => `#/${model}/${to}${queryOf(place)}`;
  return {
    root,
    model,
    params,
    signal,
    link,
    api: modelApi(model, signal),
    redraw: () => signal.aborted || show(),
    /** Keeps the place for Back and reload, without drawing again. */
    remember(changes) {
      Object.assign(params, changes);
      if (!signal.aborted) history.replaceState(history.state, "", link(view, params));
    },
    /** A drawer is a step in the history, so Back closes it and leaves the view as it is. */
    keepOpen(dialog, open) {
      if (params.open !== open) {
        history.pushState(
          { ...history.state, isDrawer: true },
          "",
          link(view, { ...params, open }),
        );
      }
      params.open = open;
      drawer = { dialog, under: link(view, { ...params, open: null }) };
      dialog.addEventListener("close", () => {
        params.open = null;
        if (signal.aborted) return;
        if (history.state?.isDrawer) history.back();
        else history.replaceState(history.state, "", link(view, params));
      });
    },
    /** Runs the job again and again while the view is in sight, and as soon as it comes back. */
    async every(milliseconds, job, { isDueNow = false } = {}) {
      const run = () =>
        job().catch((error) => {
          if (error.code === "unknown_model") show();
          else if (!error.code) throw error;
        });
      document.addEventListener("visibilitychange", () => document.hidden || run(), { signal });
      if (isDueNow) await run();
      while (!signal.aborted) {
        await pause(milliseconds);
        if (!signal.aborted && !document.hidden && !isOffline()) await run();
      }
    },
  };
}

const noModels = () => [
  heading("Models"),
  h(
    "section.card",
    empty(
      "labels",
      "No model yet",
      `This token is for ${caller.models.join(", ")}. An admin can make one.`,
    ),
  ),
];

async function draw(root, signal) {
  health ??= await request("GET", "healthz", { signal });
  if (health.needs_token && !currentToken()) {
    drawSidebar([], null, VIEWS);
    return signIn(root, show);
  }
  await identify(signal).finally(drawPreferences);
  const [, model, view = "", query] = location.hash.match(/^#\/([^/?]*)\/?([^?]*)\??(.*)/) ?? [];
  if (!view || !models?.includes(model)) {
    models = await request("GET", "v1/names", { signal });
  }
  if (model === "models" && !view) {
    document.title = "Models · Bayestream";
    drawSidebar(models, null, VIEWS);
    return allModels(root, new URLSearchParams(query).get("search") ?? "", signal);
  }
  const isNew = model === "new" && !view;
  if (!isAdmin() && (isNew || !model) && !models.length) {
    drawSidebar([], null, VIEWS);
    return fill(root, noModels());
  }
  if (isNew && !isAdmin()) return location.replace("#/");
  if (isNew || (!model && !models.length)) {
    document.title = "New model · Bayestream";
    const existing = models.find((name) => name === new URLSearchParams(query).get("model"));
    drawSidebar(models, existing, VIEWS);
    return create(root, models, existing);
  }
  if (!model || !VIEWS.has(view) || (VIEWS.get(view).isForAdmins && !isAdmin())) {
    const last = localStorage.getItem("model");
    return location.replace(`#/${model || (models.includes(last) ? last : models[0])}/overview`);
  }
  if (!models.includes(model)) {
    drawSidebar([], null, VIEWS);
    throw Object.assign(new Error("no such model"), { code: "unknown_model" });
  }
  localStorage.setItem("model", model);
  document.title = `${VIEWS.get(view).title} · ${model} · Bayestream`;
  drawSidebar(models, model, VIEWS, view);
  const params = Object.fromEntries(new URLSearchParams(query));
  return VIEWS.get(view).draw(pageOf(root, model, view, params, signal));
}

/** A link that signs in ends with the token, which must not stay in the address. */
function takeToken() {
  const [ending, token] = location.hash.match(/[#?]token=(\w+)$/) ?? [];
  if (!token) return;
  history.replaceState(history.state, "", location.href.slice(0, -ending.length));
  signInWith(token);
}

async function show() {
  takeToken();
  if (session.hasEnded) return;
  drawer = null;
  const isFirst = !visit;
  visit?.abort();
  const { signal } = (visit = new AbortController());
  const [root, scroll] = [h(".page", loading()), history.state?.scroll ?? 0];
  for (const dialog of document.querySelectorAll("dialog:not(.lasting)")) dialog.remove();
  fill(document.getElementById("view"), root);
  try {
    await draw(root, signal);
  } catch (error) {
    if (signal.aborted) return;
    if (error.code === "unknown_model") models = null;
    fill(root, failed(error, show));
    if (!error.code) throw error;
  }
  if (signal.aborted) return;
  if (!isFirst && !document.activeElement.closest("#view, dialog, select")) {
    root.querySelector("h1")?.focus({ preventScroll: true });
  }
  scrollTo(0, scroll);
}

const outage = document.getElementById("outage");
connection.addEventListener("away", ({ detail }) =>
  fill(outage, h("p", h("strong", "Reconnecting… "), sentence(detail))),
);
connection.addEventListener("back", () => fill(outage));
connection.addEventListener("unauthorized", () =>
  signOut({ ended: currentToken() && { unsaved: unsaved() } }),
);
addEventListener("beforeunload", (event) => {
  if (unsaved() && !session.hasEnded) event.preventDefault();
});
addEventListener("unhandledrejection", (event) => {
  if (event.reason?.name === "AbortError") event.preventDefault();
});

function keepScroll() {
  if ((history.state?.scroll ?? 0) !== scrollY)
    history.replaceState({ ...history.state, scroll: scrollY }, "");
}

history.scrollRestoration = "manual";
for (const type of ["scrollend", "click"]) {
  addEventListener(type, keepScroll, true);
}
addEventListener("hashchange", () => {
  if (drawer?.under !== location.hash) return show();
  drawer.dialog.close();
  drawer = null;
});
addEventListener("named", drawPreferences);
drawPreferences();
show();
