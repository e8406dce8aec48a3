// The status's problems, each with the buttons that mend it. The server gives the wording.

import { isAdmin } from "../caller.js";
import { h } from "../dom.js";
import { ago, counted, number, percent, sentence } from "../format.js";
import { formDialog, openDialog } from "../parts/dialog.js";
import { icon } from "../parts/icons.js";
import { cardHead, chip, field } from "../parts/pieces.js";
import { button, toast } from "../parts/states.js";
import { undoBurst } from "../parts/undo.js";
import { spotChecks } from "./accuracy.js";
import { erase } from "./erase.js";

const go = (href, text) => h("a.button.small", { href }, text);
const adminsButton = (job, text) => isAdmin() && button(".small", job, text);

const MEBIBYTE = 2 ** 20;
const LEAST_STREAM_BYTES = 4 * MEBIBYTE;

/** A stream has two bounds. If it is not at its bound in entries, bytes may be what it lacks. */
function raiseBounds(page, settings, setting, length) {
  const size = Math.ceil(Math.max(settings.keep_bytes, LEAST_STREAM_BYTES) / MEBIBYTE);
  const input = (value, min) => h("input", { type: "number", min, value, required: true });
  const entries = Object.assign(input(settings[setting] * 2, 1), { autofocus: true });
  const room = input(length < settings[setting] ? size * 2 : size, size);
  async function job() {
    const changes = { [setting]: entries.valueAsNumber };
    if (room.valueAsNumber > size) changes.keep_bytes = room.valueAsNumber * MEBIBYTE;
    await page.api.patch("/settings", changes);
    toast(
      `The stream now keeps ${number(entries.valueAsNumber)}, in up to ${number(room.valueAsNumber)} MiB.`,
    );
    page.redraw();
  }
  formDialog(
    { title: "Keep more", verb: "Save", job },
    h("p", "The oldest are dropped at either limit. More take more of Redis's memory."),
    field("How many to keep", entries, `It is ${number(settings[setting])} now.`),
    field(
      "Room, in MiB",
      room,
      `It is ${number(size)} now. The examples and each other stream get as much.`,
    ),
  );
}

const showRebuilt = ({ comparison, back }) =>
  openDialog(
    "modal",
    "Rebuilt",
    comparison &&
      h(
        "p",
        `On ${counted(comparison.test_rows, "held-out example")}, accuracy went from `,
        `${percent(comparison.old.accuracy, 1)} to ${percent(comparison.new.accuracy, 1)}.`,
        comparison.machine_rows > 0 &&
          ` ${number(comparison.machine_rows)} of them have a machine's label, so show only agreement.`,
      ),
    h("p", "To go back, an admin can run ", h("code", back)),
  );

function rebuild(page, encoder) {
  async function run(yes) {
    const report = await page.api.post("/rebuild", undefined, { encoder, yes });
    toast(`Learned ${counted(report.examples, "example")} afresh.`);
    await page.redraw();
    if (report.back) showRebuilt(report);
  }
  async function job() {
    try {
      await run(false);
    } catch (error) {
      if (!error.question) throw error;
      formDialog(
        { title: "It would be worse", verb: "Rebuild", isDangerous: true, job: () => run(true) },
        h("p", sentence(error.question.text)),
      );
    }
  }
  const about =
    "The kept examples are learned afresh, and the result is swapped in. The model answers meanwhile. Examples that are no longer kept are lost.";
  formDialog({ title: "Rebuild the model", verb: "Rebuild", job }, h("p", about));
}

const dismiss = ({ page, refresh }, what, text, outcome) =>
  adminsButton(async () => {
    await page.api.post("/dismiss", { warning: what });
    if (outcome) toast(outcome);
    await refresh();
  }, text);

const keepMore = ({ page, status }, setting, stream) =>
  adminsButton(
    () => raiseBounds(page, status.settings, setting, status.queue[stream]),
    "Keep more…",
  );

async function startWorker({ page, refresh }) {
  await page.api.post("/worker");
  toast("A worker runs until this server stops.");
  await refresh();
}

const burstOf = ({ status }, { id }) => status.bursts.find((each) => each.id === id);

/** By code: the buttons. Each takes the view, which has `page`, `status` and `refresh`. */
const REMEDIES = {
  burst: (view, problem) => [
    adminsButton(() => undoBurst(view.page, burstOf(view, problem)), "Preview undo"),
    dismiss(
      view,
      problem.id,
      "They are right",
      "The model now takes those labels in full. You can still undo them here.",
    ),
  ],
  unfinished_erase: ({ page }) => [adminsButton(() => erase(page, {}), "Finish it…")],
  unfinished_seeding: (view, { file }) => [
    isAdmin() && go(`#/new?model=${view.page.model}`, "Upload again"),
    dismiss(view, file, "Keep as it is"),
  ],
  no_worker: (view) => [adminsButton(() => startWorker(view), "Start a worker")],
  chosen_labels: ({ page }) => [spotChecks(page)],
  unproven_target: ({ page }) => [spotChecks(page)],
  unmet_target: ({ page }, { cause }) => [
    cause.code === "labels_disagree" && go(page.link("suspects"), "Check the suspects"),
    ["machine_disagrees", "only_corrections"].includes(cause.code) && spotChecks(page),
    isAdmin() && go(page.link("labels"), "Set the threshold"),
  ],
  new_topic: ({ page }) => [go(page.link("topics"), "See the topics")],
  other_languages: ({ page }) => [
    adminsButton(() => rebuild(page, "multilingual"), "Rebuild for any language…"),
  ],
  accuracy_fell: ({ page }) => [
    go(page.link("suspects"), "Check the suspects"),
    go(page.link("examples"), "See recent labels"),
  ],
  dropped_predictions: (view) => [keepMore(view, "max_out", "predictions")],
  dropped_dead_letters: (view) => [keepMore(view, "max_dead", "dead_letters")],
};

/** Any other is mended on the Redis server or a worker's machine, as its message says. */
function copyForAdmin(_view, { message }) {
  const copy = () => navigator.clipboard.writeText(message).then(() => toast("Copied."));
  return [navigator.clipboard && button(".small", copy, "Copy for your admin")];
}

function burstName({ label, labels, by, is_mapping }) {
  const sender = by && [" by ", h("bdi", by)];
  if (is_mapping) return [counted(labels, "label"), sender];
  const what = label ? [`${counted(labels, "label")} `, chip(label)] : counted(labels, "relabel");
  return ["A burst of ", what, sender];
}

export const dismissedBursts = (page, bursts) => [
  cardHead(
    "Called right",
    "The model takes these labels in full, and trusts more like them. If that was a mistake, an undo ends both.",
  ),
  h(
    "ul.rows",
    bursts.map((burst) =>
      h(
        "li.letter",
        h("p", burstName(burst), h("span.quiet", ` · ${ago(burst.until)}`)),
        adminsButton(() => undoBurst(page, burst), "Preview undo"),
      ),
    ),
  ),
];

/** By code: those that show users' text, which needs elements of its own. */
const WITH_USERS_TEXT = {
  burst(view, problem) {
    const burst = burstOf(view, problem);
    const claim = burst.is_mapping
      ? " put one label in place of another, as a broken mapping would."
      : " goes against the model.";
    return [burstName(burst), claim];
  },
  unfinished_seeding: (_view, { file }) => [
    "Only a part of ",
    h("bdi", file),
    " has been learned. If it has stopped, upload it again.",
  ],
  new_topic: (_view, { size, words }) => [
    `A new topic: ${counted(size, "recent message")} about `,
    h("bdi", words.join(", ") || "one thing"),
    " are unlike the examples, and may be misrouted.",
  ],
};

function explained(view, problem) {
  const text = WITH_USERS_TEXT[problem.code]?.(view, problem) ?? sentence(problem.page_message);
  const remedy = REMEDIES[problem.code] ?? copyForAdmin;
  return [text, h(".actions", remedy(view, problem))];
}

export const isReady = ({ labels, documents, settings }) =>
  Object.keys(labels).length + (settings.multi_label && documents > 1) >= 2;

export function warnings(page, status, refresh) {
  const found = status.problems.map((problem) => explained({ page, status, refresh }, problem));
  if (!isReady(status)) {
    found.push([
      "The model answers once it has examples of two labels.",
      status.backlog
        ? go(page.link("topics"), "Find the labels")
        : isAdmin() && go(`#/new?model=${page.model}`, "Add examples"),
    ]);
  }
  if (status.can_be_improved && isAdmin()) {
    found.push([
      "A rebuild would bring this model newer rules for words, signatures, quoted replies and HTML.",
      button(".small", () => rebuild(page), "Rebuild…"),
    ]);
  }
  return found.map(([text, remedy]) => h("li", icon("warning"), h("p", text), remedy));
}
