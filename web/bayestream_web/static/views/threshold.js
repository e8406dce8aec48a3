// How sure the model must be to answer, with what each choice would answer and get right.

import { fill, h } from "../dom.js";
import { counted, percent } from "../format.js";
import { chart, legend } from "../parts/chart.js";
import { isUpperBound } from "../parts/estimate.js";
import { cardHead, field, figure } from "../parts/pieces.js";
import { action, button, problem, toast } from "../parts/states.js";

const basisOf = ({ labels, messages, is_fair }, { label_confidence, multi_label }) => [
  `Tried with today's model on ${counted(labels, "held-out example")}`,
  messages && !multi_label ? ` and ${counted(messages, "recent message")}.` : ".",
  !is_fair && " Those examples are hard cases, so it may do far better.",
  Object.keys(label_confidence).length > 0 && " A label with its own threshold keeps it.",
];

const FOR_ONE = {
  about: "Below it the model declines, and leaves the message to a person.",
  verb: "Answer",
  reach: ["It would answer", "Answered"],
};
const FOR_SETS = {
  about: "A message gets each label that is at least this likely.",
  verb: "Give a label",
  reach: ["It would find", "Found"],
};

function ownChoice({ target_precision, multi_label, min_confidence }) {
  if (target_precision)
    return `The model now sets this itself, to get ${percent(target_precision, 1)} right. Saving ends that.`;
  return multi_label && !min_confidence && "The model now sets this itself. Saving ends that.";
}

export async function threshold(page, { quality, settings }) {
  const { about, verb, reach } = settings.multi_label ? FOR_SETS : FOR_ONE;
  // Without texts, only what it did for past labels can be told.
  const tried = settings.keep_text ? await page.api.get("/thresholds") : null;
  const measured = (tried ?? quality).thresholds;
  const reached = settings.multi_label && tried ? "recall" : "answered";
  const start = Math.round((quality.threshold ?? settings.min_confidence) * 100);
  const min = settings.multi_label ? 1 : 0;
  const slider = h("input", { type: "range", min, max: 99, value: start, oninput: draw });
  const [name, outcome, plot] = [h("span"), h("div", { "aria-live": "polite" }), h("div")];

  function draw() {
    const least = slider.value / 100;
    const at = measured.findLast((each) => each.threshold <= least + 1e-9);
    fill(
      name,
      least
        ? [`${verb} when at least `, h("strong", percent(least)), " sure"]
        : ["Answer ", h("strong", "however unsure")],
    );
    if (!at)
      return fill(
        outcome,
        h(
          "p.quiet",
          "What a threshold would do shows here once people have given examples of two labels.",
        ),
      );
    fill(
      outcome,
      h(
        "dl.figures",
        figure(reach[0], percent(at[reached], 1)),
        figure("And get right", percent(at.precision, 1)),
      ),
      h(
        "small",
        tried
          ? basisOf(tried, settings)
          : `As the model did on ${counted(at.labels, "past label")}, at ${percent(at.threshold)}.`,
        isUpperBound(quality.estimate) &&
          " Only mistakes get a label now, so this rests on earlier labels, and may be out of date.",
      ),
    );
    const line = (kind, key) => ({
      kind,
      points: measured
        .filter((each) => each[key] != null)
        .map((each) => [each.threshold, each[key]]),
    });
    return fill(
      plot,
      chart({
        description: `The share ${reach[1].toLowerCase()}, and the share that is right, by threshold.`,
        lines: [line("second", reached), line("main", "precision")],
        across: ["0%", "50%", "100%"],
        marker: least,
      }),
      legend(["second", reach[1]], ["main", "Right"]),
    );
  }

  async function save(min_confidence) {
    await page.api.patch("/settings", { min_confidence, target_precision: 0 });
    toast("The threshold is saved.");
    page.redraw();
  }
  const onsubmit = action(() => save(slider.value / 100));
  draw();
  return [
    cardHead("Threshold", about),
    h(
      "form.stack",
      { onsubmit },
      field(name, slider),
      outcome,
      plot,
      ownChoice(settings) && h("p.quiet", ownChoice(settings)),
      problem(),
      h("button.primary", "Save the threshold"),
      settings.multi_label &&
        !ownChoice(settings) &&
        button("", () => save(0), "Let the model choose"),
    ),
  ];
}
