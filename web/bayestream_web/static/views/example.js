// One example: its history, relabelling and erasing.

import { fill, h } from "../dom.js";
import { counted, moment, sentence } from "../format.js";
import { formDialog, openDialog } from "../parts/dialog.js";
import { myName } from "../parts/person.js";
import { labelPicker } from "../parts/picker.js";
import { chip, content } from "../parts/pieces.js";
import { busy, button, loading, problem, report, toast } from "../parts/states.js";

const STATES = { current: "Current", replaced: "Replaced", undone: "Undone", undo: "By an undo" };

/** Asks first, with what a dry run found. */
export async function erase(page, what) {
  const plan = await page.api.post("/erase", { ...what, dry_run: true });
  const onStreams = Object.values(plan.entries).reduce((sum, count) => sum + count, 0);
  async function job() {
    const done = await page.api.post("/erase", what);
    toast(`Erased ${counted(done.examples, "example")}.`);
    page.remember({ open: null });
    page.redraw();
  }
  formDialog(
    { title: "Erase for good", verb: "Erase", isDangerous: true, job },
    what.containing &&
      h(
        "p",
        "Everything that contains ",
        chip(what.containing),
        ", whatever the other filters say.",
      ),
    h(
      "p",
      "This removes ",
      h("strong", counted(plan.examples, "example")),
      `, ${counted(plan.predictions, "kept prediction")} and ${counted(onStreams, "message")} on the streams. It cannot be undone.`,
    ),
    plan.out_of_reach.length > 0 &&
      h(
        ".quiet",
        h("p", "Out of reach:"),
        h(
          "ul.bullets",
          plan.out_of_reach.map((each) => h("li", sentence(each))),
        ),
      ),
  );
}

const entry = ({ label, by, time, state, text }) =>
  h(
    `li.${state}`,
    h("p", label == null ? "Taken out" : chip(label), " ", h("span.quiet", STATES[state])),
    h("p.quiet", by && [h("bdi", by), " · "], moment(time)),
    text && h("p.quiet.clipped", "For the text: ", h("bdi", text)),
  );

export function openExample(page, example, names, onRelabelled) {
  const { id } = example;
  const history = h("div", loading());

  async function showHistory() {
    const entries = await page.api.get("/history", { id }).finally(() => fill(history));
    fill(history, h("ol.history", entries.toReversed().map(entry)));
    return entries;
  }

  async function relabel(label) {
    await page.api.label(id, label, await myName());
    const now = (await showHistory()).findLast(({ state }) => state === "current");
    Object.assign(example, { label: now.label, by: now.by, time: now.time });
    if (!names.includes(now.label)) names.push(now.label);
    onRelabelled();
  }

  const picker = labelPicker("Give it another label…", names, (label) =>
    busy(picker, () => relabel(label)),
  );
  const dialog = openDialog(
    "drawer",
    "Example",
    h(
      ".stack.tight",
      example.fields && h(".quoted", { tabindex: 0 }, content(example)),
      h("p.quiet", "Id ", h("bdi.id", id)),
    ),
    h("section.stack.tight", h("h3", "Relabel"), picker, problem()),
    h("section.stack.tight", h("h3", "History"), history),
    h(
      ".sheet-foot",
      button(".bad", () => erase(page, { ids: [id] }), "Erase…"),
    ),
  );
  page.remember({ open: id });
  dialog.addEventListener("close", () => page.remember({ open: null }));
  showHistory().catch((error) => report(error, history));
}
