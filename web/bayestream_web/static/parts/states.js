// Loading, empty and failed, and how an action reports.

import { connection, refusal } from "../api.js";
import { fill, h, session } from "../dom.js";
import { sentence } from "../format.js";
import { icon } from "./icons.js";
import { heading } from "./pieces.js";

const TOAST_MS = 5000;

/** With no `share`, the bar only shows that something is under way. */
export const loading = (what = "Loading…", share = null) =>
  h(
    ".loading",
    { role: "status" },
    h("progress", { value: share, "aria-label": what }),
    h("p", what),
  );

export const empty = (symbol, title, text, ...actions) =>
  h(".empty", h(".emblem", icon(symbol)), h("h2", title), h("p", text), h(".actions", actions));

export const keepsNoTexts = (title, consequence) => [
  heading(title),
  h(
    "section.card",
    empty("examples", "This model keeps no texts", `It was set up that way, so ${consequence}.`),
  ),
];

export function failed(error, retry) {
  const cause =
    error.code === "unreachable"
      ? "It loads by itself once the connection is back."
      : sentence(error.message);
  const [title, text, action] =
    error.code === "unknown_model"
      ? [
          "No such model",
          "It may have been dropped.",
          h("a.button", { href: "#/" }, "Go to the models"),
        ]
      : ["This could not be loaded", cause, h("button", { onclick: retry }, "Try again")];
  const shown = h(
    ".empty",
    h(".emblem.bad", icon("warning")),
    h("h1", { tabindex: -1 }, title),
    h("p", text),
    action,
  );
  connection.addEventListener("back", () => shown.isConnected && retry(), { once: true });
  return shown;
}

export function toast(text, isError = false) {
  const note = h(
    isError ? "p.toast.bad" : "p.toast",
    icon(isError ? "warning" : "check"),
    h("span", text),
  );
  fill(document.getElementById("toasts"), note);
  setTimeout(() => note.remove(), TOAST_MS * (isError ? 2 : 1));
}

/** The cause goes beside the control if its form has a place for it. */
export function report(error, control) {
  if (error.name === "AbortError" || session.hasEnded) return;
  if (!error.code) throw error;
  const place = control?.closest("form, dialog")?.querySelector(".problem");
  if (place?.isConnected) fill(place, sentence(error.message));
  else toast(sentence(error.message), true);
}

export const problem = () => h("p.problem", { role: "alert" });

/** Runs a control's job, once at a time. It is not disabled, which would lose the focus. */
export async function busy(control, job) {
  if (control.ariaBusy) return;
  control.ariaBusy = "true";
  control.closest("form, dialog")?.querySelector(".problem")?.replaceChildren();
  try {
    await job();
  } catch (error) {
    report(error, control);
  } finally {
    control.ariaBusy = null;
  }
}

/** The same for a label. One that comes meanwhile may be another, so it is refused in words. */
export async function busySaving(control, job) {
  if (!control.ariaBusy) return busy(control, job);
  report(refusal("not saved, as the label before it is still on its way"), control);
}

/** What is on its way to the server cannot be edited, since that edit would be lost. */
export async function frozen(elements, job) {
  const focused = document.activeElement;
  for (const each of elements) each.inert = true;
  try {
    return await job();
  } finally {
    for (const each of elements) each.inert = false;
    if (document.activeElement === document.body) focused.focus({ preventScroll: true });
  }
}

/** An event handler for a button or a form. */
export const action = (job) => (event) => {
  event.preventDefault();
  busy(event.currentTarget, job);
};

export const button = (selector, job, ...content) =>
  h(`button${selector}`, { type: "button", onclick: action(job) }, content);
