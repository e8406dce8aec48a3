// Taking back many labels, with a preview of what will change.

import { fill, h } from "../dom.js";
import { counted, gist, moment, number } from "../format.js";
import { formDialog } from "./dialog.js";
import { knownName, myName } from "./person.js";
import { chip, field, labelSelect, select, table } from "./pieces.js";
import { loading, report, toast } from "./states.js";

const CHANGES_SHOWN = 6;
const TYPING_MS = 250;

export const PERIODS = [
  ["15", "Last 15 minutes"],
  ["60", "Last hour"],
  ["1440", "Last day"],
  ["10080", "Last week"],
  ["43200", "Last 30 days"],
];

export const minutesAgo = (minutes) =>
  +minutes ? new Date(Date.now() - minutes * 60000).toISOString() : null;

function preview({ labels, restored, removed, changes }, examples) {
  if (!labels) return h("p.quiet", "No labels match, so nothing would change.");
  const texts = new Map(examples.map((each) => [each.id, gist(each)]));
  const rows = changes
    .slice(-CHANGES_SHOWN)
    .reverse()
    .map((each) =>
      h(
        "tr",
        h("td", texts.has(each.id) ? h("bdi", texts.get(each.id)) : h("bdi.id", each.id)),
        h("td", chip(each.label)),
        h("td", each.restored ? chip(each.restored) : "taken out"),
      ),
    );
  const more = restored + removed - rows.length;
  return [
    h(
      "p",
      h("strong", counted(labels, "label")),
      ` would be undone: ${number(restored)} back to an earlier label, ${number(removed)} taken out of the model.`,
    ),
    rows.length > 0 && table(".compact", ["Example", "Now", "After"], rows),
    more > 0 && h("p.quiet", `And ${number(more)} more.`),
  ];
}

/** `choose` gives the selection as it is now. Only what was previewed can be undone. */
function undoDialog(page, choose, controls) {
  const shown = h(".preview.stack", { "aria-live": "polite" });
  let planned = null;
  let latest = null;

  async function job() {
    const done = await page.api.post("/undo", { ...planned, undone_by: await myName() });
    toast(`Undid ${counted(done.labels, "label")}.`);
    page.redraw();
  }

  function plan() {
    dialog.submit.disabled = true;
    fill(shown, loading("Working out what would change…"));
    clearTimeout(latest);
    const timer = (latest = setTimeout(async () => {
      const selection = choose();
      const asked = [
        page.api.post("/undo", { ...selection, dry_run: true }),
        page.api.get("/examples", selection),
      ];
      const [result, latestExamples] =
        (await Promise.all(asked).catch((error) => report(error, shown))) ?? [];
      if (timer !== latest) return;
      fill(shown, result && preview(result, latestExamples.examples));
      planned = { ...selection, until: result?.until };
      dialog.submit.disabled = !result?.labels;
    }, TYPING_MS));
  }

  const about = h(
    "p.quiet",
    "Each example gets back the label that it had before. One that had none is taken out.",
  );
  const dialog = formDialog(
    { title: "Undo labels", verb: "Undo these labels", isDangerous: true, job },
    about,
    controls,
    shown,
  );
  dialog.addEventListener("input", plan);
  plan();
}

export function undoLabels(page, names, { period, by, label }) {
  const controls = {
    period: select({}, PERIODS, period || "15"),
    by: h("input", { value: by || knownName(), placeholder: "Anyone" }),
    label: labelSelect({}, names, label),
  };
  const choose = () => ({
    since: minutesAgo(controls.period.value),
    by: controls.by.value.trim() || null,
    label: controls.label.value || null,
  });
  undoDialog(
    page,
    choose,
    h(
      ".row",
      field("Given in", controls.period),
      field("By", controls.by),
      field("Label", controls.label),
    ),
  );
}

export function undoBurst(page, { since, until, by, label }) {
  const about = h(
    "p",
    "Labels ",
    label && [chip(label), " "],
    by && ["by ", h("bdi", by), " "],
    `from ${moment(since)} to ${moment(until)}.`,
  );
  undoDialog(page, () => ({ since, until, by, label }), about);
}
