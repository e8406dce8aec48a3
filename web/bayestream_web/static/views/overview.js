// Is it healthy, and is it any good?

import { isAdmin } from "../caller.js";
import { fill, h } from "../dom.js";
import { ago, counted, duration, number, percent } from "../format.js";
import { formDialog } from "../parts/dialog.js";
import { isUpperBound } from "../parts/estimate.js";
import { icon } from "../parts/icons.js";
import { mergeLabels } from "../parts/merge.js";
import { bar, cardHead, chip, heading } from "../parts/pieces.js";
import { stageOf } from "../parts/progress.js";
import { button, loading, toast } from "../parts/states.js";
import { headline, trend, trendOf } from "./accuracy.js";
import { letterRow } from "./dead-letters.js";
import { deleteModel } from "./delete-model.js";
import { machines, teacher } from "./teacher.js";
import { dismissedBursts, isReady, warnings } from "./warnings.js";

const REFRESH_MS = 2000;
const REUSE_SECONDS = 30; // for the figures that take the server a while
const MOST_ROWS = 6;
const MOST_LETTERS = 3;

const tile = (name, value, note) =>
  h(".tile", h("dt", name), h("dd.figure", value), h("dd.note", note));

const answered = ({ answered }) =>
  tile("Answered", percent(answered), answered == null ? "Not known yet" : "of recent messages");

const microF1 = ({ estimate, micro_f1 }) =>
  tile(
    "Micro F1",
    percent(micro_f1, 1),
    isUpperBound(estimate)
      ? "Not known while only mistakes get a label"
      : "Counts each label on its own",
  );

function tiles({ quality, queue, settings }) {
  const waiting = queue.backlog + queue.pending;
  return [
    settings.multi_label ? microF1(quality) : answered(quality),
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
    headline: h("section.card.headline", loading("Reading the live figures…")),
    warnings: h("ul.warnings"),
    dismissed: h("section.card.dismissed", { hidden: true }),
    tiles: h("dl.tiles"),
    backlog: h("section.card.progress", { hidden: true }),
    teacher: h("section.card.teacher", { hidden: true }),
    machines: h("section.card.machines", { hidden: true }),
    trend: h("section.card", { hidden: true }),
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
    const { estimate } = quality;
    update("headline", [estimate, ago(estimate.time)], () =>
      headline(page, estimate, status.settings.keep_text),
    );
    fill(parts.tiles, tiles(status));
    update("warnings", [status.problems, status.can_be_improved, isReady(status)], () =>
      warnings(page, status, refresh),
    );
    parts.dismissed.hidden = !status.dismissed_bursts.length;
    update("dismissed", status.dismissed_bursts, (bursts) => dismissedBursts(page, bursts));
    parts.backlog.hidden = !status.backlog;
    update("backlog", [status.backlog, status.labelling], (data) => backlog(page, data));
    parts.teacher.hidden = !status.teacher;
    update("teacher", status.teacher, (data) => data && teacher(data));
    parts.machines.hidden = !status.machines.length;
    update("machines", status.machines, (data) => machines(page, data));
    const overTime = trendOf(status);
    parts.trend.hidden = !overTime.points.length;
    update("trend", overTime, (data) => data.points.length > 0 && trend(data));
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
    parts.headline,
    parts.warnings,
    parts.dismissed,
    parts.tiles,
    parts.backlog,
    parts.teacher,
    parts.machines,
    parts.trend,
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
