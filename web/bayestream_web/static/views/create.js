// A new model, or more examples for one, from a file or typed in.

import { modelApi, request } from "../api.js";
import { fill, h } from "../dom.js";
import { counted, number, sentence } from "../format.js";
import { icon } from "../parts/icons.js";
import { chip, field, heading, select } from "../parts/pieces.js";
import { action, busy, button, empty, loading, problem } from "../parts/states.js";
import { deleteModel } from "./delete-model.js";
import { fileSource, lacksLabels, typedSource } from "./sources.js";

const PROGRESS_MS = 1000;
const MULTILINGUAL = "multilingual";
const MOST_LABELS = 12;
const SEVERAL_LABELS = "A text can have several labels, or none";
const NO_LABELS = "Does the file have no labels yet? Then you can label its rows here.";

const isOfUnlabelledRows = ({ code, cause }) =>
  code === "skipped_rows" && cause.code === "row_without_label";

function finished(model, isAdding, report, keepUnlabelled) {
  const { backlog, learned, already_seeded, refused, skipped, files, problems } = report;
  const { columns = {} } = files[0] ?? {};
  const unlabelled = problems.find(isOfUnlabelledRows)?.count;
  const replaced = learned - report.new;
  const facts = [
    replaced > 0 && `${counted(replaced, "row")} replaced an example that the model had.`,
    already_seeded > 0 && `${counted(already_seeded, "row")} had been uploaded before.`,
    backlog > 0 &&
      learned > 0 &&
      `${counted(backlog, "row")} without a label went into the backlog.`,
    refused + skipped > 0 && `${counted(refused + skipped, "row")} could not be used.`,
    columns.text && `The texts are from the column “${columns.text}”.`,
    columns.fields && `More text is from “${columns.fields}”.`,
    columns.attributes && `Categories are from “${columns.attributes}”.`,
    columns.label && `The labels are from the column “${columns.label}”.`,
    columns.id && `The ids are from “${columns.id}”.`,
  ];
  const labels = Object.entries(report.labels).sort((a, b) => b[1] - a[1]);
  const title =
    backlog && !learned
      ? `Kept ${counted(backlog, "row")} for review`
      : `Learned ${counted(report.new, isAdding ? "new example" : "example")}`;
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

export async function create(root, models, existing) {
  const isAdding = Boolean(existing);
  const kinds = await request("GET", "v1/kinds");
  const name = h("input", {
    value: isAdding ? existing : models.length ? "" : "default",
    required: true,
    pattern: "(?!\\.\\.?$)[A-Za-z0-9_.\\-]{1,64}",
    autocapitalize: "off",
  });
  const kind = select(
    {},
    [...kinds.map((each) => [each, each]), [MULTILINGUAL, "semantic, in any language"]],
    "boosted",
  );
  const { multi_label } = isAdding ? await modelApi(existing).get("/settings") : {};
  const several = h("input", { type: "checkbox", checked: multi_label });
  const sources = [fileSource(isAdding, startOver), typedSource(() => several.checked)];
  const progress = h("div");
  const card = h("section.card");
  let source;

  function choose(chosen) {
    source = chosen;
    for (const each of sources) each.panel.hidden = each !== chosen;
    startOver();
  }

  function startOver() {
    fill(progress);
    fill(form.querySelector(".problem"));
  }

  async function showProgress(model) {
    const now = await request("GET", `v1/models/${encodeURIComponent(model)}`).catch(() => null);
    if (now?.documents && progress.querySelector(".loading"))
      fill(progress, loading(`The model has ${counted(now.documents, "example")} so far…`));
  }

  function keepUnlabelled(answers, isMade) {
    source.keepUnlabelled();
    return submit(answers, isMade);
  }

  async function submit(answers, isMade = isAdding) {
    const model = name.value;
    fill(progress, loading("Reading…"));
    const timer = setInterval(showProgress, PROGRESS_MS, model);
    try {
      const settings = isMade
        ? {}
        : {
            [kind.value === MULTILINGUAL ? "encoder" : "kind"]: kind.value,
            multi_label: several.checked || null, // A model's download may say so itself.
            only_new: true,
          };
      const report = await source.learn(modelApi(model), { ...settings, answer: answers });
      fill(
        card,
        finished(model, isAdding, report, () => keepUnlabelled(answers, true)),
      )
        .querySelector("a")
        .focus();
    } catch (error) {
      fill(progress);
      if (error.code === "unreachable")
        error.message +=
          ". A part of the examples may have been learned: the model's Overview says so";
      const offersBacklog = source.keepUnlabelled && lacksLabels(error);
      const choice = (text, job) =>
        h("button", { type: "button", onclick: () => busy(form, job) }, h("bdi", text));
      const { text, choices } = error.question ?? { text: NO_LABELS, choices: [] };
      if (!choices.length && !offersBacklog) throw error;
      fill(
        progress,
        h(
          ".question",
          h("p", sentence(error.problem?.question?.page_message ?? text)),
          h(
            ".actions",
            choices.map((each) => choice(each, () => submit([...answers, each]))),
            offersBacklog &&
              choice("No labels yet: keep the rows for review", () => keepUnlabelled(answers)),
          ),
        ),
      );
      progress.querySelector("button").focus();
      if (!error.question) throw error;
    } finally {
      clearInterval(timer);
    }
  }

  const tab = (each, index) =>
    h(
      "label",
      h("input", { type: "radio", name: "source", checked: !index, onchange: () => choose(each) }),
      each.title,
    );
  const form = h(
    "form.stack",
    { onsubmit: action(() => submit([])) },
    !isAdding &&
      h(
        ".row",
        field("Name", name, "Letters, digits, _ . and -"),
        field("Kind", kind, "Boosted suits most uses. Semantic needs fewer examples."),
      ),
    !isAdding && h("label.check", several, SEVERAL_LABELS),
    h(
      ".segments",
      { role: "radiogroup", "aria-label": "Where the examples come from" },
      sources.map(tab),
    ),
    sources.map((each) => each.panel),
    progress,
    problem(),
    h(".actions.end", h("button.primary", isAdding ? "Learn these" : "Make the model")),
  );
  choose(sources[0]);
  const title = isAdding
    ? `Add examples to ${existing}`
    : models.length
      ? "New model"
      : "Make your first model";
  fill(
    root,
    h(
      ".narrow",
      heading(
        title,
        "Show it texts, with their labels or without. It learns from each label that you give.",
      ),
      fill(card, form),
    ),
  );
}
