// Taking back many labels, with a preview of what will change.

import { refusal, untilSaved } from "../api.js";
import { isAdmin } from "../caller.js";
import { fill, h } from "../dom.js";
import { counted, exactMoment, number, sentence } from "../format.js";
import { formDialog } from "./dialog.js";
import { knownName, myName } from "./person.js";
import { chip, field, labelSelect } from "./pieces.js";
import { loading, report, toast } from "./states.js";
import { ROWS_AT_ONCE, tickedRows } from "./ticked.js";

const TYPING_MS = 250;
const MINUTE_MS = 60000;
const EVER = new Date(0).toISOString();

export const PERIODS = [
  ["15", "Last 15 minutes"],
  ["60", "Last hour"],
  ["1440", "Last day"],
  ["10080", "Last week"],
  ["43200", "Last 30 days"],
];

export function minutesAgo(minutes) {
  if (!minutes) return null;
  const time = new Date(Date.now() - minutes * MINUTE_MS);
  if (Number.isNaN(+time)) throw refusal(`“${minutes}” is not a number of minutes`);
  return time.toISOString();
}

const cellsOf = ({ id, text, label, restored, by, time }) => [
  id,
  h("bdi", { title: id }, text),
  [chip(label), " → ", restored ? chip(restored) : "taken out"],
  [h("bdi", by ?? "No name"), h("small", exactMoment(time))],
];

function outcome({ labels, restored, removed }, leftOut) {
  if (!labels) return "No labels match, so nothing would change.";
  const others = labels - restored - removed;
  return [
    h("strong", counted(labels, "label")),
    ` would be undone: ${number(restored)} back to an earlier label, ${number(removed)} taken out of the model`,
    others > 0 && `, and ${number(others)} that later labels have replaced or confirmed`,
    leftOut ? `. ${number(leftOut)} left out.` : ".",
  ];
}

/** `choose` gives the selection as it is now. The server undoes what was previewed, or nothing. */
function undoDialog(page, choose, controls) {
  const shown = h(".preview.stack");
  let planned = null;
  let latest = null;
  const dryRun = (selection) => page.api.preview("/undo", { ...selection, dry_run: true });

  async function job() {
    const undone_by = await myName();
    const { selection, labels } = planned;
    async function undo(tries) {
      // A try whose reply was lost may have done it all.
      if (tries > 1 && !(await dryRun({ ...selection, version: null, limit: 0 })).labels) return;
      await page.api.post("/undo", { ...selection, undone_by });
    }
    await untilSaved(undo).catch(lookAgain);
    toast(`Undid ${counted(labels, "label")}.`);
    page.redraw();
  }

  function lookAgain(error) {
    if (error.code === "stale") plan();
    throw error;
  }

  async function preview(selection, isLatest) {
    const first = await dryRun({ ...selection, limit: ROWS_AT_ONCE });
    const pinned = { ...selection, until: first.until, version: first.version };
    const [summary, without] = [h("p", { "aria-live": "polite" }), new Set()];
    let turn = 0;

    async function count() {
      const [asked, mine] = [{ ...pinned, without: [...without] }, ++turn];
      if (isLatest()) dialog.submit.disabled = true;
      const now = asked.without.length ? await dryRun({ ...asked, limit: 0 }) : first;
      if (!isLatest() || mine !== turn) return;
      fill(summary, outcome(now, asked.without.length));
      planned = { selection: asked, labels: now.labels };
      dialog.submit.disabled = !now.labels;
    }
    async function rowsFrom(offset) {
      const { changes } = offset ? await dryRun({ ...pinned, offset, limit: ROWS_AT_ONCE }) : first;
      return changes.toReversed().map(cellsOf);
    }
    const onChange = () =>
      count()
        .catch(lookAgain)
        .catch((error) => report(error, shown));
    const total = first.restored + first.removed;
    const heads = ["Example", "Label", "By"];
    const rows = total > 0 && (await tickedRows({ heads, total, rowsFrom, without, onChange }));
    if (!isLatest()) return;
    fill(shown, summary, rows);
    await count();
  }

  function plan() {
    dialog.submit.disabled = true;
    fill(shown, loading("Working out what would change…"));
    clearTimeout(latest);
    const timer = (latest = setTimeout(async () => {
      try {
        await preview(choose(), () => timer === latest);
      } catch (error) {
        if (!error.code || error.name === "AbortError") throw error;
        if (timer === latest) fill(shown, h("p", sentence(error.message)));
      }
    }, TYPING_MS));
  }

  const about = h(
    "p.quiet",
    "Each example gets back the label that it had before. One that had none is taken out. Untick any that are right.",
  );
  const dialog = formDialog(
    { title: "Undo labels", verb: "Undo these labels", isDangerous: true, isWide: true, job },
    about,
    controls,
    shown,
  );
  controls.addEventListener("input", plan);
  plan();
}

/** Two inputs that narrow a stretch of time, to the second. */
function stretch(since, until) {
  const local = (time) =>
    time &&
    new Date(time - new Date(time).getTimezoneOffset() * MINUTE_MS).toISOString().slice(0, 19);
  const input = (time) =>
    h("input", { type: "datetime-local", step: 1, value: local(time && Date.parse(time)) });
  const [from, to] = [input(since), input(until)];
  function read({ value, validity }, extra) {
    if (validity.badInput) throw refusal("finish the date and the time, or clear them");
    return value ? new Date(Date.parse(value) + extra).toISOString() : null;
  }
  return {
    fields: [field("From", from), field("To", to)],
    chosen: () => ({ since: read(from, 0), until: read(to, 1000) }),
  };
}

/** It starts from the list's own filters. With none, it starts from this person's latest labels. */
export function undoLabels(page, names, { period, by, label, containing }) {
  const isFiltered = period || by || label || containing;
  if (!isAdmin() && by && by.toLowerCase() !== knownName().toLowerCase())
    throw refusal(`you can undo only your own labels, and these are by ${by}`);
  const times = stretch(minutesAgo(isFiltered ? period : PERIODS[0][0]));
  const controls = {
    containing: h("input", { value: containing, placeholder: "Any text" }),
    by: h("input", {
      value: isFiltered && isAdmin() ? by : knownName(),
      placeholder: "Anyone",
      readonly: !isAdmin(),
    }),
    label: labelSelect({}, names, label),
  };
  function choose() {
    const { since, until } = times.chosen();
    const [containing, by, label] = Object.values(controls).map((each) => each.value || null);
    if (!(since || until || containing || by?.trim() || label))
      throw refusal("choose a time, a text, a sender or a label");
    return { since: since ?? EVER, until, containing, by: by?.trim() || null, label };
  }
  const chooser = [
    field("With the text", controls.containing),
    field("By", controls.by),
    field("Label", controls.label),
  ];
  undoDialog(page, choose, h(".stack.tight", h(".row", chooser), h(".row.times", times.fields)));
}

export function undoBurst(page, { id, since, until, by, label, is_mapping }) {
  const times = stretch(since, until);
  const about = h(
    "p",
    label
      ? ["The burst of labels ", chip(label)]
      : is_mapping
        ? "The labels"
        : "The burst of relabels",
    by && [" by ", h("bdi", by)],
    ".",
  );
  undoDialog(
    page,
    () => ({ burst: id, ...times.chosen() }),
    h(".stack.tight", about, h(".row.times", times.fields)),
  );
}
