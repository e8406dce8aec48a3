import { h } from "../dom.js";
import { sentence } from "../format.js";
import { formDialog, openDialog } from "./dialog.js";
import { chip, field } from "./pieces.js";
import { toast } from "./states.js";

export function mergeLabels(page, labels) {
  const into = h("input", { value: labels[0], required: true, autofocus: true });
  async function job() {
    const asked = { labels, into: into.value, only_these: true };
    const { problems } = await page.api.post("/labels/merge", asked);
    toast(`Merged ${labels.length} labels into ${into.value}.`);
    await page.redraw();
    const said = problems.map((each) => h("p", sentence(each.page_message)));
    if (said.length) openDialog("modal", "Their thresholds differed", said);
  }
  formDialog(
    { title: "Merge labels", verb: "Merge", isDangerous: true, job },
    h(".chips", labels.map(chip)),
    field("Into", into, "One of these, or a new name. Senders may keep using the old names."),
    h("p", "Their examples will share one label. This cannot be undone."),
  );
}
