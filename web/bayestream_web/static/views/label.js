// One label: its telling words, its name and its own threshold.

import { isAdmin } from "../caller.js";
import { fill, h } from "../dom.js";
import { number, percent } from "../format.js";
import { openDialog } from "../parts/dialog.js";
import { aboutShares } from "../parts/estimate.js";
import { bar, chip, field, figure } from "../parts/pieces.js";
import { action, loading, problem, report, toast } from "../parts/states.js";

async function tellingWords(page, label) {
  const telling = (await page.api.get("/top", { label })).telling.filter(
    (each) => each.log_ratio > 0,
  );
  const row = ({ word, field, count, other_count, log_ratio }) =>
    h(
      "li",
      h("bdi.clipped", field ? `${word} (in ${field})` : word),
      bar(log_ratio / telling[0].log_ratio),
      h("span.count", `${number(count)} here, ${number(other_count)} elsewhere`),
    );
  return telling.length
    ? h("ul.evidence.telling", telling.map(row))
    : h("p.quiet", "None stands out yet.");
}

const oneLineForm = (name, input, hint, verb, job) =>
  h(
    "form.stack.tight",
    { onsubmit: action(job) },
    h(".inline", field(name, input), h("button", verb)),
    h("small", hint),
    problem(),
  );

function renaming(page, { label, aliases }) {
  const input = h("input", { value: label, required: true });
  const hint = [
    "Senders may keep using the old name.",
    aliases.length > 0 && [" Earlier names: ", h("bdi", aliases.join(", ")), "."],
  ];
  return oneLineForm("Name", input, hint, "Rename", async () => {
    await page.api.post("/labels/rename", { old: label, new: input.value });
    toast(`Renamed ${label} to ${input.value}.`);
    page.remember({ open: null });
    page.redraw();
  });
}

function ownThreshold(page, label, settings) {
  const now = new Map(Object.entries(settings.label_confidence)).get(label);
  const input = h("input", {
    type: "number",
    min: 0,
    max: 100,
    step: "any",
    value: now == null ? null : +(now * 100).toFixed(4),
    placeholder: "As the model's",
  });
  return oneLineForm(
    "Its own threshold, in %",
    input,
    "For a label whose mistakes cost more, or less, than the others'.",
    "Set",
    async () => {
      const all = new Map(Object.entries((await page.api.get("/settings")).label_confidence));
      if (input.value) all.set(label, input.value / 100);
      else all.delete(label);
      await page.api.patch("/settings", { label_confidence: Object.fromEntries(all) });
      toast("The threshold is saved.");
      page.remember({ open: null });
      page.redraw();
    },
  );
}

export function openLabel(page, info, { quality, settings }) {
  const { label } = info;
  const words = h("div", info.documents ? loading() : h("p.quiet", "It has no examples yet."));
  const mistaken = quality.confusions
    .filter((each) => each.label === label)
    .map((each) => chip(each.predicted));
  const dialog = openDialog(
    "drawer",
    label,
    h(
      "dl.figures",
      figure("Examples", number(info.documents)),
      figure("Precision", percent(info.precision)),
      figure("Recall", percent(info.recall)),
    ),
    h("p.note", aboutShares(quality.estimate)),
    h("section.stack.tight", h("h3", "Telling words"), words),
    mistaken.length > 0 &&
      h("section.stack.tight", h("h3", "Often taken for"), h(".chips", mistaken)),
    isAdmin() && [renaming(page, info), ownThreshold(page, label, settings)],
    h(".sheet-foot", h("a.button", { href: page.link("examples", { label }) }, "See its examples")),
  );
  page.keepOpen(dialog, label);
  if (!info.documents) return;
  tellingWords(page, label)
    .finally(() => fill(words))
    .then(
      (list) => fill(words, list),
      (error) => report(error, words),
    );
}
