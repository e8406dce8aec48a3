// How the labelling is going, so that a person knows when to stop.

import { h } from "../dom.js";
import { counted, number, sentence } from "../format.js";
import { MEASURES, range, valueOf } from "./estimate.js";
import { figure } from "./pieces.js";

const STAGES = {
  exploring: "Still finding labels",
  improving: "Still improving",
  settled: "You can stop",
};

export const stageOf = ({ stage, advice }) =>
  h(
    "p",
    h(stage === "settled" ? "span.badge.good" : "span.badge", STAGES[stage]),
    " ",
    sentence(advice),
  );

/** Nothing, if there is nothing to tell. */
export function progress({ backlog, documents, labelling, labels, quality: { estimate } }) {
  return (
    (backlog > 0 || labelling) && [
      h(
        "dl.figures",
        figure("Learned", number(documents), counted(Object.keys(labels).length, "label")),
        backlog > 0 && figure("Backlog", number(backlog), "without a label"),
        estimate.basis === "audit" &&
          figure(
            MEASURES[estimate.measure],
            valueOf(estimate),
            `likely ${range(estimate.interval)}, by ${counted(estimate.labels, "spot check")}`,
          ),
      ),
      labelling && stageOf(labelling),
    ]
  );
}
