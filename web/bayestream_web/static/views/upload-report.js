// What an upload did, and where to go next.

import { h } from "../dom.js";
import { counted, number, sentence } from "../format.js";
import { icon } from "../parts/icons.js";
import { chip } from "../parts/pieces.js";
import { button, empty } from "../parts/states.js";
import { deleteModel } from "./delete-model.js";

const MOST_LABELS = 12;

const isOfUnlabelledRows = ({ code, cause }) =>
  code === "skipped_rows" && cause.code === "row_without_label";

function titleOf({ backlog, learned, already_seeded, ...report }, isAdding, isRepeat) {
  if (isRepeat && already_seeded)
    return `The model has the ${counted(learned + backlog + already_seeded, "row")}`;
  if (backlog && !learned) return `Kept ${counted(backlog, "row")} for review`;
  return `Learned ${counted(report.new, isAdding ? "new example" : "example")}`;
}

/** A new model holds just this upload, however much of it an earlier try had done. */
export async function withEarlierTries(api, report) {
  const { documents, backlog, labels } = await api.get("/status");
  const counts = Object.entries(labels).map(([label, each]) => [label, each.documents]);
  return {
    ...report,
    learned: documents,
    new: documents,
    already_seeded: 0,
    backlog,
    labels: Object.fromEntries(counts),
  };
}

/** `isRepeat` if an earlier try got no reply. */
export function uploadReport({ model, isAdding, isRepeat, report, keepUnlabelled }) {
  const { backlog, learned, already_seeded, refused, skipped, files, problems } = report;
  const { columns = {} } = files[0] ?? {};
  const unlabelled = problems.find(isOfUnlabelledRows)?.count;
  const replaced = learned - report.new;
  const facts = [
    !isAdding && `The model is called ${model}.`,
    replaced > 0 && `${counted(replaced, "row")} replaced an example that the model had.`,
    already_seeded > 0 &&
      (isRepeat
        ? `${counted(already_seeded, "row")} had arrived already, and none counts twice.`
        : `${counted(already_seeded, "row")} had been uploaded before.`),
    backlog > 0 &&
      learned > 0 &&
      `${counted(backlog, "row")} without a label went into the backlog.`,
    refused + skipped > 0 && `${counted(refused + skipped, "row")} could not be used.`,
    columns.text && `The texts are from the column “${columns.text}”.`,
    columns.fields && `More text is from “${columns.fields}”.`,
    columns.attributes && `Categories are from “${columns.attributes}”.`,
    columns.label &&
      backlog < files[0].rows &&
      `The labels are from the column “${columns.label}”.`,
    columns.id && `The ids are from “${columns.id}”.`,
    report.time_column && `The rows were learned oldest first, by “${report.time_column}”.`,
  ];
  const labels = Object.entries(report.labels).sort((a, b) => b[1] - a[1]);
  const title = titleOf(report, isAdding, isRepeat);
  const actions = [
    backlog
      ? [
          h("a.button.primary", { href: `#/${model}/topics` }, "See the topics"),
          h("a.button", { href: `#/${model}/review` }, "Review"),
        ]
      : h("a.button.primary", { href: `#/${model}/try` }, "Try it"),
    unlabelled &&
      button("", keepUnlabelled, `Keep the ${counted(unlabelled, "row")} without a label`),
    h("a.button", { href: `#/${model}/overview` }, "Overview"),
    !isAdding && button(".plain", () => deleteModel(model), "Delete it…"),
  ];
  return h(
    ".stack",
    empty(refused ? "warning" : "check", title, facts.filter(Boolean).join(" "), actions),
    h(
      ".chips.centred",
      labels.slice(0, MOST_LABELS).map(([label, count]) => chip(`${label}: ${number(count)}`)),
      labels.length > MOST_LABELS && `and ${counted(labels.length - MOST_LABELS, "more label")}`,
    ),
    h(
      "ul.warnings",
      problems.map((each) => h("li", icon("warning"), h("p", sentence(each.page_message)))),
    ),
  );
}
