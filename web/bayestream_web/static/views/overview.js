// Is it healthy, and is it any good?

import { isAdmin } from "../caller.js";
import { fill, h } from "../dom.js";
import { counted, duration, moment, number, percent } from "../format.js";
import { chart, legend } from "../parts/chart.js";
import { formDialog } from "../parts/dialog.js";
import { icon } from "../parts/icons.js";
import { mergeLabels } from "../parts/merge.js";
import { bar, cardHead, chip, heading } from "../parts/pieces.js";
import { stageOf } from "../parts/progress.js";
import { button, loading, toast } from "../parts/states.js";
import { letterRow } from "./dead-letters.js";
import { deleteModel } from "./delete-model.js";
import { machines, teacher } from "./teacher.js";
import { isReady, warnings } from "./warnings.js";

const REFRESH_MS = 2000;
const REUSE_SECONDS = 30; // for the figures that take the server a while
const MOST_ROWS = 6;
const MOST_LETTERS = 3;
const MEASURES = {
  accuracy: "Accuracy",
  precision: "Right when it answers",
  exact_match: "Whole set right",
};
const BASES = {
  audit: (count) => `on ${counted(count, "spot check")}`,
  stream: (count) => `on ${counted(count, "label")}`,
  chosen: (count) => `on ${counted(count, "hard case")}, so it may be far higher`,
  none: () => "No person's label has met an answer yet",
};

const tile = (name, value, note) =>
  h(".tile", h("dt", name), h("dd.figure", value), h("dd.note", note));

function answered({ queue: { messages, direct }, quality }) {
  const given = messages.predicted + direct.predicted;
  const asked = given + messages.declined + direct.declined;
  if (asked)
    return tile("Answered", percent(given / asked), `of ${counted(asked, "message")} so far`);
  if (!quality.scored) return tile("Answered", "–", "No messages yet");
  return tile(
    "Answered",
    percent(1 - quality.declined),
    `of ${counted(quality.scored, "labelled message")}`,
  );
}

function tiles(status) {
  const {
    queue,
    quality: { estimate, micro_f1 },
  } = status;
  const bounds = estimate.interval
    ? `${estimate.interval.map((each) => percent(each)).join(" to ")}, `
    : "";
  const waiting = queue.backlog + queue.pending;
  return [
    tile(
      MEASURES[estimate.measure],
      percent(estimate.accuracy, 1),
      bounds + BASES[estimate.basis](estimate.labels),
    ),
    micro_f1 == null
      ? answered(status)
      : tile("Micro F1", percent(micro_f1, 1), "Precision and recall, over all labels"),
    tile(
      "Queue",
      number(waiting),
      waiting ? `The oldest for ${duration(queue.oldest_waiting_seconds)}` : "Nothing is waiting",
    ),
    tile(
      "Workers",
      number(queue.workers),
      queue.workers
        ? `${counted(Math.round(queue.throughput), "message")} a second`
        : "Only the stream needs one",
    ),
  ];
}

function backlog(page, [rows, labelling]) {
  async function job() {
    const { count } = await page.api.delete("/backlog");
    toast(`Forgot ${counted(count, "row")}.`);
    page.redraw();
  }
  const forget = () =>
    formDialog(
      { title: "Forget the backlog?", verb: "Forget it", isDangerous: true, job },
      h("p", "The rows that have no label go. What the model has learned stays."),
    );
  return [
    cardHead(
      "Backlog",
      `${counted(rows, "uploaded row")} without a label. A few hundred labels are often enough.`,
      h("a.button.small", { href: page.link("topics") }, "See the topics"),
      h("a.button.small", { href: page.link("review") }, "Label some"),
      isAdmin() && button(".plain.small", forget, "Forget…"),
    ),
    labelling && stageOf(labelling),
  ];
}

function accuracy(page, [timeline, name]) {
  const head = (...keys) =>
    cardHead(
      `${name}, over time`,
      "Each point is up to 100 labels, checked before the model learned them.",
      keys,
    );
  const known = timeline.filter((point) => point.accuracy != null && point.time);
  if (!known.length) {
    return [
      head(),
      h(
        "p.blank",
        "The line starts once labels meet answers. ",
        h("a", { href: page.link("review") }, "Review some messages"),
        ".",
      ),
    ];
  }
  const points = (known.length > 1 ? known : [known[0], known[0]]).map((point, index, all) => ({
    ...point,
    x: index / (all.length - 1),
  }));
  const lines = points.slice(1).map((point, index) => ({
    kind: point.chosen ? "chosen" : "main",
    points: [points[index], point].map((each) => [each.x, each.accuracy]),
  }));
  const told = (point) =>
    `${percent(point.accuracy)} (${point.interval.map((each) => percent(each)).join(" to ")})`;
  const [first, last] = [points[0], points.at(-1)].map((point) => moment(point.time));
  return [
    head(
      legend(["main", name], known.some((point) => point.chosen) && ["chosen", "On hard cases"], [
        "band",
        "95% interval",
      ]),
    ),
    chart({
      description: `${name} went from ${told(points[0])} to ${told(points.at(-1))}.`,
      lines,
      band: points.map((point) => [point.x, ...point.interval]),
      spots: points.map((point) => ({
        x: point.x,
        share: point.accuracy,
        text: [told(point), ` · ${moment(point.time)}`],
      })),
      across: first === last ? ["Earlier labels", last] : [first, last],
    }),
  ];
}

function confusions(page, pairs) {
  const row = ({ label, predicted, count }) =>
    h(
      "li.confusion",
      h(
        ".pair",
        h("a", { href: page.link("labels", { open: label }) }, chip(label)),
        h("span.quiet", "taken for"),
        h("a", { href: page.link("labels", { open: predicted }) }, chip(predicted)),
      ),
      bar(count / pairs[0].count),
      h("span.count", number(count)),
      isAdmin() && button(".plain.small", () => mergeLabels(page, [label, predicted]), "Merge…"),
    );
  return [
    cardHead("Most often confused", "Two labels that mean the same are better merged."),
    pairs.length
      ? h("ul.rows", pairs.slice(0, MOST_ROWS).map(row))
      : h("p.blank", "No mistakes so far."),
  ];
}

function deadLetters(page, count, letters, refresh) {
  const all = h("a.button.small", { href: page.link("dead") }, `See all ${number(count)}`);
  return [
    cardHead("Dead letters", "The latest messages that were refused, and why.", count > 0 && all),
    count
      ? h(
          "ul.rows",
          letters.map((letter) => letterRow(page, letter, refresh)),
        )
      : h("p.blank", "No message was refused."),
  ];
}

const sizeOf = (examples, labels, kind) =>
  `${counted(examples, "example")} · ${counted(labels, "label")} · ${kind}`;

function health(status) {
  const { problems, queue } = status;
  const trouble =
    (problems.length && counted(problems.length, "warning")) ||
    (queue.dead_letters && counted(queue.dead_letters, "dead letter")) ||
    (!isReady(status) && "Not ready");
  return trouble
    ? h("span.badge.warn", icon("warning"), trouble)
    : h("span.badge.good", icon("check"), "Healthy");
}

export async function overview(page) {
  const parts = {
    size: h("span"),
    health: h("span"),
    warnings: h("ul.warnings"),
    tiles: h("dl.tiles"),
    backlog: h("section.card.progress", { hidden: true }),
    teacher: h("section.card.teacher", { hidden: true }),
    machines: h("section.card.machines", { hidden: true }),
    accuracy: h("section.card", loading("Reading the live figures…")),
    confusions: h("section.card", loading()),
    dead: h("section.card", loading()),
  };
  const drawn = {};

  // A part is left alone while its data is the same, so that it keeps the focus.
  function update(name, data, draw) {
    if (drawn[name] !== (drawn[name] = JSON.stringify(data))) fill(parts[name], draw(data));
  }

  const refresh = () => show(0);

  async function show(reuse) {
    const status = await page.api.get("/status", { reuse });
    const { quality, queue } = status;
    fill(parts.size, sizeOf(status.documents, Object.keys(status.labels).length, status.kind));
    fill(parts.health, health(status));
    fill(parts.tiles, tiles(status));
    update("warnings", [status.problems, status.can_be_improved, isReady(status)], () =>
      warnings(page, status, refresh),
    );
    parts.backlog.hidden = !status.backlog;
    update("backlog", [status.backlog, status.labelling], (data) => backlog(page, data));
    parts.teacher.hidden = !status.teacher;
    update("teacher", status.teacher, (data) => data && teacher(data));
    parts.machines.hidden = !status.machines.length;
    update("machines", status.machines, (data) => machines(page, data));
    update("accuracy", [quality.timeline, MEASURES[quality.estimate.measure]], (data) =>
      accuracy(page, data),
    );
    update("confusions", quality.confusions, (pairs) => confusions(page, pairs));
    if (!isAdmin()) return;
    const letters = queue.dead_letters
      ? await page.api.get("/dead", { limit: MOST_LETTERS, newest_first: true })
      : [];
    update("dead", [queue.dead_letters, letters], () =>
      deadLetters(page, queue.dead_letters, letters, refresh),
    );
  }

  const summary = await page.api.get("");
  fill(parts.size, sizeOf(summary.documents, summary.labels, summary.kind));
  fill(
    page.root,
    heading("Overview", parts.size, parts.health),
    parts.warnings,
    parts.tiles,
    parts.backlog,
    parts.teacher,
    parts.machines,
    parts.accuracy,
    isAdmin() ? h(".columns", parts.confusions, parts.dead) : parts.confusions,
    isAdmin() &&
      h(
        ".actions.end",
        button(".plain.small.bad", () => deleteModel(page.model), "Delete this model…"),
      ),
  );
  await refresh();
  page.every(REFRESH_MS, () => show(REUSE_SECONDS));
}
