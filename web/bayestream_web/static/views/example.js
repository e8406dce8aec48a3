// One example: its history, relabelling and erasing.

import { untilAnswered, untilSaved } from "../api.js";
import { isAdmin } from "../caller.js";
import { fill, h } from "../dom.js";
import { moment } from "../format.js";
import { openDialog } from "../parts/dialog.js";
import { myName } from "../parts/person.js";
import { labelPicker } from "../parts/picker.js";
import { chip, content } from "../parts/pieces.js";
import { scroller } from "../parts/scroller.js";
import { setEditor } from "../parts/set-editor.js";
import { busySaving, button, frozen, loading, problem, report } from "../parts/states.js";
import { erase } from "./erase.js";

const STATES = {
  current: "Current",
  replaced: "Replaced",
  undone: "Undone",
  undo: "By an undo",
  "passed over": "Passed over",
};
const NEW_TEXT = "This id has come again with a new text. A label given here is for that text.";

const withoutLabel = (state) => (state === "passed over" ? "Forget" : "Taken out");

const entry = ({ label, by, time, state, text }) =>
  h(
    `li.${state.replace(" ", "-")}`,
    h("p", label == null ? withoutLabel(state) : chip(label), " ", h("span.quiet", STATES[state])),
    h("p.quiet", by && [h("bdi", by), " · "], moment(time)),
    text && h("p.quiet.clipped", "For the text: ", h("bdi", text)),
  );

/** It reads the example afresh, as the list may be old. `onRead` gets what it finds. */
export function openExample(page, id, labels, onRead) {
  const [quoted, history] = [h(".stack.tight"), h("div", loading())];
  let message = null;

  async function read() {
    message = null;
    const asked = untilAnswered(() =>
      Promise.all(["/message", "/history"].map((path) => page.api.get(path, { id }))),
    );
    const [now, entries] = await asked.finally(() => [quoted, history].map((each) => fill(each)));
    message = now;
    fill(
      quoted,
      scroller(h(".quoted", { tabindex: 0 }, content(now)), { isText: true }),
      now.given == null && h("p", NEW_TEXT),
    );
    fill(history, h("ol.history", entries.toReversed().map(entry)));
    const current = entries.findLast(({ state }) => state === "current");
    editor?.show(now.given ?? []);
    if (now.given != null) onRead({ ...now, ...current, text: now.text });
  }

  async function relabel(label) {
    if (!message) return;
    const given = { id, label, version: message.version, by: await myName() };
    try {
      await untilSaved(() => page.api.post("/examples", given));
    } catch (error) {
      if (error.code === "stale")
        error.message = "not saved: this example has changed since you opened it. Here it is now";
      throw error;
    } finally {
      await read();
    }
  }

  function saveSet() {
    const set = editor.read();
    return frozen([editor], () => relabel(set));
  }

  const picker = labelPicker("Give it another label…", labels, (label) =>
    busySaving(picker, () => relabel(label)),
  );
  const editor = labels.hasSets ? setEditor(labels) : null;
  const save = button(".primary", saveSet, "Save these labels");
  const relabelling = editor ? [editor, h(".actions", save)] : picker;
  const dialog = openDialog(
    "drawer",
    "Example",
    h(".stack.tight", quoted, h("p.quiet", "Id ", h("bdi.id", id))),
    h("section.stack.tight", h("h3", "Relabel"), relabelling, problem()),
    h("section.stack.tight", h("h3", "History"), history),
    isAdmin() &&
      h(
        ".sheet-foot",
        button(".bad", () => erase(page, { ids: [id] }), "Erase…"),
      ),
  );
  page.keepOpen(dialog, id);
  read().catch((error) => report(error, history));
}
