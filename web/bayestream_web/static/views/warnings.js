// The status's warnings in a labeller's words, each with its remedy. Others are shown as they are.

import { isAdmin } from "../caller.js";
import { h } from "../dom.js";
import { counted, number, percent, sentence } from "../format.js";
import { formDialog, openDialog } from "../parts/dialog.js";
import { icon } from "../parts/icons.js";
import { chip, field } from "../parts/pieces.js";
import { button, toast } from "../parts/states.js";
import { undoBurst } from "../parts/undo.js";
import { inPageWords } from "../wording.js";
import { erase } from "./erase.js";

const go = (href, text) => h("a.button.small", { href }, text);
const adminsButton = (job, text) => isAdmin() && button(".small", job, text);

function raiseBound(page, setting, now) {
  const input = h("input", {
    type: "number",
    min: 1,
    value: now * 2,
    required: true,
    autofocus: true,
  });
  async function job() {
    await page.api.patch("/settings", { [setting]: input.valueAsNumber });
    toast(`The stream now keeps ${number(input.valueAsNumber)}.`);
    page.redraw();
  }
  formDialog(
    { title: "Keep more", verb: "Save", job },
    field("How many to keep", input, `It is ${number(now)} now. More take more of Redis's memory.`),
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

function explained(page, status, refresh, warning) {
  const dismiss = (what, text) =>
    adminsButton(() => page.api.post("/dismiss", { warning: what }).then(refresh), text);
  const burst = status.bursts.find((each) => each.warning === warning);
  if (burst) {
    const what = burst.label
      ? [`${counted(burst.labels, "label")} `, chip(burst.label)]
      : counted(burst.labels, "relabel");
    return [
      ["A burst of ", what, burst.by && [" by ", h("bdi", burst.by)], " goes against the model."],
      h(
        ".actions",
        adminsButton(() => undoBurst(page, burst), "Preview undo"),
        dismiss(burst.id, "They are right"),
      ),
    ];
  }
  if (warning.startsWith("an erase of")) {
    return [
      "An erase has not finished, so some of that data is still there.",
      adminsButton(() => erase(page, {}), "Finish it…"),
    ];
  }
  if (warning.startsWith("the seeding of")) {
    const seedings = status.warnings.filter((each) => each.startsWith("the seeding of"));
    const file = status.unfinished.seeding[seedings.indexOf(warning)];
    return [
      ["Only a part of ", h("bdi", file), " has been learned. If it has stopped, upload it again."],
      h(
        ".actions",
        isAdmin() && go(`#/new?model=${page.model}`, "Upload again"),
        dismiss(file, "Keep as it is"),
      ),
    ];
  }
  if (warning.startsWith("messages are waiting")) {
    const start = () =>
      page.api
        .post("/worker")
        .then(() => toast("A worker runs until this server stops."))
        .then(refresh);
    return [
      "Messages are waiting, but no worker is running.",
      adminsButton(start, "Start a worker"),
    ];
  }
  if (warning.startsWith("live accuracy rests")) {
    return [
      "Accuracy rests on hard cases, so it may be far too low. Spot checks give the true figure.",
      go(page.link("review"), "Review"),
    ];
  }
  if (warning === status.quality.unmet_target) {
    return [
      sentence(inPageWords(warning)),
      h(
        ".actions",
        warning.includes("bayestream suspects") && go(page.link("suspects"), "Check the suspects"),
        warning.includes("bayestream review") && go(page.link("review"), "Review"),
        isAdmin() && go(page.link("labels"), "Set the threshold"),
      ),
    ];
  }
  if (warning.startsWith("a new topic")) {
    const alike = status.warnings.filter((each) => each.startsWith("a new topic"));
    const { size, words } = status.new_topics[alike.indexOf(warning)];
    return [
      [
        `A new topic: ${counted(size, "recent message")} about `,
        h("bdi", words.join(", ") || "one thing"),
        " are unlike the examples, and may be misrouted.",
      ],
      go(page.link("topics"), "See the topics"),
    ];
  }
  if (warning.startsWith("the encoder knows only English")) {
    return [
      "Most recent messages are not in English, which is the only language that this model understands.",
      adminsButton(() => rebuild(page, "multilingual"), "Rebuild for any language…"),
    ];
  }
  if (warning.startsWith("accuracy fell"))
    return [sentence(warning), go(page.link("examples"), "See recent labels")];
  const dropped = warning.match(/^[\d,]+ (predictions|dead letters) were dropped/);
  if (dropped) {
    const setting = dropped[1] === "predictions" ? "max_out" : "max_dead";
    return [
      sentence(warning),
      adminsButton(() => raiseBound(page, setting, status.settings[setting]), "Keep more…"),
    ];
  }
  // The remedy is on the Redis server or a worker's machine, and the warning says what it is.
  const copy = () => navigator.clipboard.writeText(warning).then(() => toast("Copied."));
  return [sentence(warning), navigator.clipboard && button(".small", copy, "Copy for your admin")];
}

export const isReady = ({ labels, documents, settings }) =>
  Object.keys(labels).length + (settings.multi_label && documents > 1) >= 2;

export function warnings(page, status, refresh) {
  const found = status.warnings.map((warning) => explained(page, status, refresh, warning));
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
