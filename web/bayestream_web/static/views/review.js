// What both of Review's queues have around their desk.

import { fill, h } from "../dom.js";
import { knownLabels } from "../parts/known-labels.js";
import { knownName, nameField } from "../parts/person.js";
import { heading } from "../parts/pieces.js";
import { action, keepsNoTexts } from "../parts/states.js";

const QUEUES = { review: "Waiting", suspects: "Suspects" };

function askWho(page, purpose) {
  const [control, save] = nameField();
  const onsubmit = action(save);
  fill(
    page.root,
    h(
      "form.card.stack.gate",
      { onsubmit },
      heading("Review", purpose),
      control,
      h("button.primary", "Start reviewing"),
    ),
  );
  control.querySelector("input").focus();
}

/** Gives the known labels. With no result, the page has said what is lacking. */
export async function prepare(page, purpose) {
  addEventListener("named", page.redraw, { signal: page.signal }); // Each has a queue of their own.
  if (!knownName()) return askWho(page, purpose);
  const labels = await knownLabels(page);
  if (labels.settings.keep_text) return labels;
  fill(page.root, keepsNoTexts("Review", "it has none to review"));
}

export function frame(page, view, purpose, tally, ...children) {
  const link = ([name, title]) =>
    h("a", { href: page.link(name), "aria-current": name === view && "page" }, title);
  const queues = h("nav.segments", { "aria-label": "Queues" }, Object.entries(QUEUES).map(link));
  return h(".review", heading("Review", purpose, queues, tally), children);
}
