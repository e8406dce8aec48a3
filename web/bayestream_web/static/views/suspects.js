// Review's second queue: the examples whose label is probably wrong.

import { fill, h } from "../dom.js";
import { counted, isSameLabel, number, percent } from "../format.js";
import { cardHead, chip } from "../parts/pieces.js";
import { button, empty, loading } from "../parts/states.js";
import { Checklist } from "./checklist.js";
import { desk } from "./desk.js";
import { labelledAs, WITH_OTHERS } from "./outcomes.js";
import { queueOf } from "./review-queue.js";
import { frame, prepare } from "./review.js";

const ABOUT = "Labels that look wrong to a model which has not learned them, likeliest first.";
const MOST_SUSPECTS = 2000;
const MOST_TOTALS = 5;

function mistake(label, suggested) {
  if (!label.length) return [chip(suggested), " left out"];
  return [chip(label), suggested.length ? [" for ", chip(suggested)] : " too many"];
}

/** Of two sets, a pair names only what differs. */
const lacking = (label, other) =>
  Array.isArray(label) ? label.filter((name) => !other.includes(name)) : label;

const isOfPair = (pair, { label, suggested }) =>
  isSameLabel(pair.label, lacking(label, suggested)) &&
  isSameLabel(pair.suggested, lacking(suggested, label));

/** Judging takes long, so the suspects that have been settled since are only subtracted. */
function without(settled, { judged, probably_wrong, senders, pairs }) {
  const wrong = settled.filter((each) => each.is_probably_wrong);
  const less = (rows, isOf) =>
    rows
      .map((row) => ({
        ...row,
        suspects: row.suspects - wrong.filter((each) => isOf(row, each)).length,
      }))
      .filter((row) => row.suspects > 0)
      .sort((a, b) => b.suspects - a.suspects);
  return {
    judged,
    probably_wrong: probably_wrong - wrong.length,
    senders: less(senders, (sender, each) => sender.by === each.by),
    pairs: less(pairs, isOfPair),
  };
}

function totals({ judged, probably_wrong, senders, pairs }) {
  const rows = (all, draw) =>
    h(
      "ul.rows",
      all.slice(0, MOST_TOTALS).map((each) => h("li", draw(each))),
    );
  const sender = ({ by, suspects, examples }) => [
    h("bdi", by ?? "No named sender"),
    h("span.quiet", `${number(suspects)}, or ${percent(suspects / examples)} of their labels`),
  ];
  const pair = ({ label, suggested, suspects }) => [
    h("span", mistake(label, suggested)),
    h("span.quiet", number(suspects)),
  ];
  return [
    cardHead(`Probably wrong: ${number(probably_wrong)} of ${counted(judged, "example")}`),
    probably_wrong > 0 && [
      h("h3", "Who gave most of them"),
      rows(senders, sender),
      h("h3", "Which labels were mistaken most"),
      rows(pairs, pair),
    ],
  ];
}

const doubtsFirst = (given, suggested) => [
  ...suggested.filter((name) => !given.includes(name)).map((label) => ({ label, verb: "Add?" })),
  ...given.filter((name) => !suggested.includes(name)).map((label) => ({ label, verb: "Remove?" })),
];

function noneLeft(page, report, others, unskip) {
  const again = button("", page.redraw, "Look again");
  if (others) {
    const title = `${counted(others, "suspect")} with other reviewers`;
    return empty("check", title, WITH_OTHERS, unskip);
  }
  const none = report.suspects.length ? "No more suspects" : "No label looks wrong";
  const title = unskip ? "Only skipped suspects are left" : none;
  return empty("check", title, "A label that you keep does not come here again.", unskip, again);
}

export async function suspects(page) {
  const labels = await prepare(page, ABOUT);
  if (!labels) return;
  const judging = loading("Judging every example. This takes as long as a few uploads of them…");
  fill(page.root, frame(page, "suspects", ABOUT, null, h("section.card", judging)));
  const report = await page.api.get("/suspects", { limit: MOST_SUSPECTS });
  const found = new Map(report.suspects.map((each) => [each.id, each]));

  function choicesFor({ id, given }) {
    const { suggested, confidence } = found.get(id) ?? {};
    if (labels.hasSets) return doubtsFirst(given ?? [], suggested ?? given ?? []);
    const change = { label: suggested, share: confidence, verb: "Change to" };
    return [suggested != null && change, given != null && { label: given, verb: "Keep" }].filter(
      Boolean,
    );
  }

  const checklist = new Checklist(report.suspects);
  const below = h("section.card.totals.under-desk");
  let told = null;

  function drawLeft() {
    const settled = report.suspects.filter(({ id }) => !checklist.has(id));
    if (settled.length !== told) fill(below, totals(without(settled, report)));
    told = settled.length;
    return ` · ${number(found.size - settled.length)} left`;
  }

  await desk(page, queueOf(page.model, "suspects").through(checklist), labels, {
    view: "suspects",
    purpose: ABOUT,
    finding: "Loading…",
    about: (item) => h("span.given", item.given != null && ["Labelled ", labelledAs(item)]),
    choicesFor,
    tickedFor: (item) => item.given ?? [],
    whenIdle: (others, unskip) => noneLeft(page, report, others, unskip),
    tally: drawLeft,
    below,
  });
}
