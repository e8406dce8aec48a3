// The words for the one accuracy, wherever it is shown.

import { counted, number, percent } from "../format.js";

export const MEASURES = {
  accuracy: "Accuracy",
  precision: "Right when it answers",
  exact_match: "Whole set right",
};

export const range = (interval) => interval.map((each) => percent(each)).join(" to ");

export const isUpperBound = ({ basis }) => basis === "corrections";

/** Each label's figures have another basis than the headline, unless that is the spot checks. */
export const aboutShares = ({ basis, labels }) =>
  ({
    corrections:
      "Precision and recall are not known while only mistakes get a label. Spot checks in Review show them.",
    audit: `Precision and recall rest on ${counted(labels, "spot check")} in all.`,
  })[basis] ??
  "Precision and recall count all answers that got a label, even early ones and those from before a new threshold.";

export function valueOf(estimate) {
  if (estimate.accuracy == null) return "Not known yet";
  return (isUpperBound(estimate) ? "At most " : "") + percent(estimate.accuracy, 1);
}

const BASES = {
  audit: ({ labels }) => `Measured on ${counted(labels, "spot check")}, drawn at random.`,
  stream: ({ labels, is_seeded }) =>
    is_seeded
      ? `Measured on ${counted(labels, "uploaded row")}. No live message has been judged yet, and new ones are often harder.`
      : `Measured on ${counted(labels, "labelled message")}, each answered before it was learned.`,
  corrections: ({ labels, answers }) =>
    `An upper bound, since only mistakes get a label, and some may go unnoticed. People corrected ${number(labels)} of ${counted(answers, "answer")}.`,
  chosen: ({ labels }) =>
    `Measured on ${counted(labels, "message")} that people chose to label. Those are often hard cases, so the truth may be far higher.`,
};

export function basisOf(estimate) {
  if (estimate.accuracy != null) return BASES[estimate.basis](estimate);
  return isUpperBound(estimate)
    ? "Only mistakes get a label. The next ones will give an upper bound."
    : "No person has checked an answer under today's labels and thresholds.";
}
