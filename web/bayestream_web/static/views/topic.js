// Reading one group of like messages, and giving all that are ticked a label.

import { refusal } from "../api.js";
import { fill, h } from "../dom.js";
import { counted, gist, isSameLabel } from "../format.js";
import { formDialog } from "../parts/dialog.js";
import { labelPicker } from "../parts/picker.js";
import { content } from "../parts/pieces.js";
import { setEditor } from "../parts/set-editor.js";
import { toast } from "../parts/states.js";
import { ROWS_AT_ONCE, tickedRows } from "../parts/ticked.js";

const SURE = 0.9;
const SHORT = 120; // characters, which any screen shows whole
const EXACTLY = "Each ticked message gets exactly these labels, and no other.";

export const titleOf = (topic) => topic.words.join(", ") || "Like messages";

/** `read` gives what the control has now. */
function oneLabel(labels, first = "") {
  const novelty = h("small");
  const picker = labelPicker("Label", labels, show);
  const read = () => labels.currentName(picker.input.value.trim());

  function draw() {
    const isNew = read() && !labels.names.some((name) => isSameLabel(name, read()));
    fill(novelty, isNew ? "This will be a new label." : "One that the model has, or a new one.");
  }

  function show(label) {
    picker.input.value = label;
    draw();
  }

  Object.assign(picker.input, { required: true, pattern: ".*\\S.*", autofocus: true });
  picker.addEventListener("input", draw);
  show(first);
  return { control: h(".stack.tight", picker, novelty), read };
}

function severalLabels(labels, first) {
  const editor = setEditor(labels, first);
  const none = h("input", { type: "checkbox" });
  editor.input.autofocus = true;

  function read() {
    const chosen = editor.read();
    if (none.checked && chosen.length) throw refusal("remove the labels, or untick “None applies”");
    if (!none.checked && !chosen.length) throw refusal("add a label, or tick “None applies”");
    return chosen;
  }

  const under = h(".actions", h("label.check", none, "None applies"), h("small", EXACTLY));
  return { control: h(".stack.tight", editor, under), read };
}

/** Its start, which opens to the whole. */
function readable(message) {
  const start = gist(message);
  const isWhole = start.length <= SHORT && !message.text_parts.length;
  if (isWhole) return h("bdi", start);
  const verbs = [h("span", "Open"), h("span.if-open", "Fold")];
  return h("details.readable", h("summary", h("bdi.two-lines", start), verbs), content(message));
}

/** `unticked` outlasts the dialog. `job` is given the ids and their label. */
export async function readAndLabel(page, topic, labels, unticked, job) {
  const ids = topic.ids.toReversed(); // The strays are among the least typical.
  const guess = topic.confidence >= SURE && !topic.is_new ? topic.label : undefined;
  const { control, read } = (labels.hasSets ? severalLabels : oneLabel)(labels, guess);
  const ticked = () => ids.filter((id) => !unticked.has(id));

  const versions = new Map(); // of the messages that have been shown

  /** An id may have come again with another text since its row was read. */
  async function submit() {
    const [label, shown] = [read(), ticked().filter((id) => versions.has(id))];
    let changed = 0;
    for (let start = 0; start < shown.length; start += ROWS_AT_ONCE) {
      const some = shown.slice(start, start + ROWS_AT_ONCE);
      for (const now of await page.api.post("/messages", { ids: some })) {
        if (!now.is_waiting || now.version === versions.get(now.id)) continue;
        unticked.add(now.id);
        changed += 1;
      }
    }
    if (changed) toast(`Left out ${counted(changed, "message")} whose text has changed.`, true);
    await job(ticked(), label);
  }

  function draw() {
    const { length } = ticked();
    fill(dialog.submit, `Label ${counted(length, "message")}`).disabled = !length;
  }

  async function rowsFrom(offset) {
    const some = ids.slice(offset, offset + ROWS_AT_ONCE);
    const found = await page.api.post("/messages", { ids: some });
    const waiting = new Map(found.filter((each) => each.is_waiting).map((each) => [each.id, each]));
    for (const id of some) if (!waiting.has(id)) unticked.add(id);
    for (const { id, version } of found) versions.set(id, version);
    if (offset) draw();
    return some.map((id) => [
      id,
      waiting.has(id) ? readable(waiting.get(id)) : h("span.quiet", "No longer waiting"),
    ]);
  }

  const rows = await tickedRows({
    heads: ["Message"],
    total: ids.length,
    rowsFrom,
    without: unticked,
    onChange: draw,
  });
  if (page.signal.aborted) return;
  const dialog = formDialog(
    { title: titleOf(topic), verb: "Label", isWide: true, job: submit },
    control,
    h("p.quiet", "Untick any that do not belong. The least typical come first."),
    rows,
  );
  dialog.classList.add("members");
  draw();
}
