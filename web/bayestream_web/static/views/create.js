// A new model, or more examples for one, from a file or typed in.

import { modelApi, request } from "../api.js";
import { fill, h } from "../dom.js";
import { counted, number, sentence } from "../format.js";
import { icon } from "../parts/icons.js";
import { chip, field, heading, select } from "../parts/pieces.js";
import { action, busy, button, empty, loading, problem } from "../parts/states.js";
import { inPageWords } from "../wording.js";
import { deleteModel } from "./delete-model.js";
import { fileSource, typedSource } from "./sources.js";

const PROGRESS_MS = 1000;
const MULTILINGUAL = "multilingual";
const MOST_LABELS = 12;

function finished(model, isAdding, report) {
  const { learned, already_seeded, refused, skipped, files, warnings } = report;
  const { columns = {} } = files[0] ?? {};
  const replaced = learned - report.new;
  const facts = [
    replaced > 0 && `${counted(replaced, "row")} replaced an example that the model had.`,
    already_seeded > 0 && `${counted(already_seeded, "row")} had been learned before.`,
    refused + skipped > 0 && `${counted(refused + skipped, "row")} could not be used.`,
    columns.text && `The texts are from the column “${columns.text}”.`,
    columns.label && `The labels are from the column “${columns.label}”.`,
  ];
  const labels = Object.entries(report.labels).sort((a, b) => b[1] - a[1]);
  const title = `Learned ${counted(report.new, isAdding ? "new example" : "example")}`;
  const actions = [
    h("a.button.primary", { href: `#/${model}/try` }, "Try it"),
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
      warnings.map((warning) => h("li", icon("warning"), h("p", sentence(inPageWords(warning))))),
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
  const sources = [fileSource(isAdding, startOver), typedSource()];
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
    const now = (await request("GET", "v1/models").catch(() => [])).find(
      (each) => each.model === model,
    );
    if (now && progress.querySelector(".loading"))
      fill(progress, loading(`The model has ${counted(now.documents, "example")} so far…`));
  }

  async function submit(answers) {
    const model = name.value;
    fill(progress, loading("Reading…"));
    const timer = setInterval(showProgress, PROGRESS_MS, model);
    try {
      const settings = isAdding
        ? {}
        : { [kind.value === MULTILINGUAL ? "encoder" : "kind"]: kind.value, only_new: true };
      const report = await source.learn(modelApi(model), { ...settings, answer: answers });
      fill(card, finished(model, isAdding, report))
        .querySelector("a")
        .focus();
    } catch (error) {
      fill(progress);
      if (error.code === "unreachable")
        error.message +=
          ". A part of the examples may have been learned: the model's Overview says so";
      if (!error.question) throw error;
      const choice = (text) =>
        h(
          "button",
          { type: "button", onclick: () => busy(form, () => submit([...answers, text])) },
          h("bdi", text),
        );
      fill(
        progress,
        h(
          ".question",
          h("p", sentence(inPageWords(error.question.text))),
          h(".actions", error.question.choices.map(choice)),
        ),
      );
      progress.querySelector("button").focus();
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
        "Show it texts with their labels. It answers at once, and learns from each correction.",
      ),
      fill(card, form),
    ),
  );
}
