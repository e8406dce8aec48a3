// Review's second queue: the examples whose label is probably wrong.

import { fill, h } from "../dom.js";
import { counted, number, percent } from "../format.js";
import { cardHead, chip } from "../parts/pieces.js";
import { button, empty, loading } from "../parts/states.js";
import { queueOf } from "./review-queue.js";
import { desk, frame, labelledAs, prepare } from "./review.js";

const ABOUT = "Labels that look wrong to a model which has not learned them, likeliest first.";
const MOST_SUSPECTS = 2000;
const MOST_TOTALS = 5;

function mistake(label, suggested) {
  if (!label.length) return [chip(suggested), " left out"];
  return [chip(label), suggested.length ? [" for ", chip(suggested)] : " too many"];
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
  return h(
    "section.card.narrow.totals",
    cardHead(`Probably wrong: ${number(probably_wrong)} of ${counted(judged, "example")}`),
    probably_wrong > 0 && [
      h("h3", "Who gave most of them"),
      rows(senders, sender),
      h("h3", "Which labels were mistaken most"),
      rows(pairs, pair),
    ],
  );
}

const doubtsFirst = (given, suggested) => [
  ...suggested.filter((name) => !given.includes(name)).map((label) => ({ label, verb: "Add?" })),
  ...given.filter((name) => !suggested.includes(name)).map((label) => ({ label, verb: "Remove?" })),
];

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

  await desk(page, queueOf(page.model, "suspects").through(report.suspects), labels, {
    view: "suspects",
    purpose: ABOUT,
    finding: "Loading…",
    about: (item) => h("span.given", item.given != null && ["Labelled ", labelledAs(item)]),
    choicesFor,
    tickedFor: (item) => item.given ?? [],
    whenIdle: (others, unskip) =>
      empty(
        "check",
        found.size ? "No more suspects" : "No label looks wrong",
        "A label that you keep does not come here again.",
        unskip,
        button("", page.redraw, "Look again"),
      ),
    below: totals(report),
  });
}
