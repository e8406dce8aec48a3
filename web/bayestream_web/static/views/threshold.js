// How sure the model must be to answer, with what each choice would answer and get right.

import { fill, h } from "../dom.js";
import { counted, percent } from "../format.js";
import { chart, legend } from "../parts/chart.js";
import { cardHead, field } from "../parts/pieces.js";
import { action, problem, toast } from "../parts/states.js";

export function threshold(page, { quality, settings }) {
  const measured = quality.thresholds;
  const start = Math.round((quality.threshold ?? settings.min_confidence) * 100);
  const slider = h("input", { type: "range", min: 0, max: 99, value: start, oninput: draw });
  const [name, outcome, plot] = [h("span"), h("div", { "aria-live": "polite" }), h("div")];

  function draw() {
    const least = slider.value / 100;
    const at = measured.findLast((each) => each.threshold <= least + 1e-9);
    fill(
      name,
      least
        ? ["Answer when at least ", h("strong", percent(least)), " sure"]
        : ["Answer ", h("strong", "however unsure")],
    );
    if (!at)
      return fill(
        outcome,
        h("p.quiet", "What a threshold would do shows here once labels have met answers."),
      );
    const figure = (title, share) => h("div", h("dt", title), h("dd.figure", percent(share, 1)));
    const measuredAt =
      Math.abs(at.threshold - least) > 0.001 ? `, at ${percent(at.threshold)}` : "";
    fill(
      outcome,
      h(
        "dl.figures",
        figure("It would answer", at.answered),
        figure("And get right", at.precision),
      ),
      h("small", `Measured on ${counted(at.labels, "label")}${measuredAt}.`),
    );
    const line = (kind, key) => ({
      kind,
      points: measured.map((each) => [each.threshold, each[key]]),
    });
    return fill(
      plot,
      chart({
        description: "The share answered, and the share of those that are right, by threshold.",
        lines: [line("second", "answered"), line("main", "precision")],
        across: ["0%", "50%", "100%"],
        marker: least,
      }),
      legend(["second", "Answered"], ["main", "Right"]),
    );
  }

  const onsubmit = action(async () => {
    await page.api.patch("/settings", { min_confidence: slider.value / 100, target_precision: 0 });
    toast("The threshold is saved.");
    page.redraw();
  });
  draw();
  return [
    cardHead("Threshold", "Below it the model declines, and leaves the message to a person."),
    h(
      "form.stack",
      { onsubmit },
      field(name, slider),
      outcome,
      plot,
      settings.target_precision > 0 &&
        h(
          "p.quiet",
          `The model now sets this itself, to get ${percent(settings.target_precision, 1)} right. Saving ends that.`,
        ),
      problem(),
      h("button.primary", "Save the threshold"),
    ),
  ];
}
