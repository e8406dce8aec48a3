// Review's first queue: the messages that wait for a label.

import { fill, h } from "../dom.js";
import { counted, percent, ranked } from "../format.js";
import { progress } from "../parts/progress.js";
import { empty } from "../parts/states.js";
import { NUMBER_KEYS } from "./choices.js";
import { desk } from "./desk.js";
import { labelledAs, WITH_OTHERS } from "./outcomes.js";
import { queueOf } from "./review-queue.js";
import { prepare } from "./review.js";

const ABOUT = "The messages that would teach the model most. It learns from each answer.";
const CHOICES_AMONG_MANY = 5;
const POLL_MS = 3000;
const LABELS_BETWEEN_FIGURES = 5;

/** The likeliest labels, then the most common. A machine's label has swayed the probabilities. */
function choicesFor(item, { names, hasSets, currentName }) {
  const shares = ranked(item.probabilities);
  const likely = new Map(shares.map(([label, share]) => [currentName(label), share]));
  const count = names.length > NUMBER_KEYS && !hasSets ? CHOICES_AMONG_MANY : NUMBER_KEYS;
  const given = item.is_machine && !item.audit ? [item.given].flat() : [];
  return [...new Set([...given, ...likely.keys(), ...names])]
    .slice(0, count)
    .map((label) => ({ label, share: item.is_machine ? undefined : likely.get(label) }));
}

function about(item) {
  if (item.audit)
    return h(
      "span",
      h("span.badge.accent", "Spot check"),
      h("span.wide-only", " Drawn at random."),
      " Label it even if the model is right.",
    );
  if (item.is_machine)
    return h("span.given", h("span.badge", "Check a machine"), " Labelled ", labelledAs(item));
  if (item.given != null) return h("span.given", "Already labelled ", labelledAs(item));
  const sure = `${percent(item.confidence)} sure${Array.isArray(item.label) ? " of its set" : ""}`;
  return h("span.badge", item.label ? sure : "The model has no guess");
}

function nothingWaits(page, others, unskip) {
  return empty(
    "check",
    others ? `${counted(others, "message")} with other reviewers` : "Nothing to review",
    others
      ? WITH_OTHERS
      : "A message comes here when it is predicted with an id, or uploaded without a label. New ones appear by themselves.",
    unskip,
    h("a.button", { href: page.link("try") }, "Try a text"),
  );
}

export async function waiting(page) {
  const labels = await prepare(page, ABOUT);
  if (!labels) return;
  const [queue, figures] = [
    queueOf(page.model),
    h("section.card.progress.under-desk", { hidden: true }),
  ];
  let told = null;

  async function drawFigures() {
    const isDue = Math.abs(queue.count - told) >= LABELS_BETWEEN_FIGURES;
    if (told != null && !isDue && (told === queue.count || queue.screen.phase !== "idle")) return;
    const [count, status] = [queue.count, await page.api.get("/status")];
    figures.hidden = !fill(figures, progress(status)).hasChildNodes();
    told = count;
  }

  await desk(page, queue, labels, {
    view: "review",
    purpose: ABOUT,
    finding: "Choosing the messages…",
    about,
    choicesFor: (item) => choicesFor(item, labels),
    tickedFor: (item) => item.given ?? item.label ?? [],
    whenIdle: (others, unskip) => nothingWaits(page, others, unskip),
    below: figures,
  });
  page.every(POLL_MS, drawFigures, { isDueNow: true }); // The desk can do without them.
}
