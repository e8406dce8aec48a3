// A new model, or more examples for one, from a file or typed in.

import { modelApi, request } from "../api.js";
import { fill, h, randomId } from "../dom.js";
import { counted, sentence } from "../format.js";
import { icon } from "../parts/icons.js";
import { knownName } from "../parts/person.js";
import { field, heading, select } from "../parts/pieces.js";
import { action, busy, empty, loading, problem } from "../parts/states.js";

const PROGRESS_MS = 1000;
const MAX_FILE_BYTES = 256 * 2 ** 20; // A browser would hide the server's early refusal.
const REPEATS =
  "The same file counts once. Rows that another file had count again, unless you name an id column.";
const STARTERS = [
  ["I was charged twice", "billing"],
  ["Where is my parcel?", "shipping"],
  ["Please send me a refund", "billing"],
];

const refuse = (message) => Object.assign(new Error(message), { code: "invalid_input" });

function fileSource(isAdding) {
  const prompt = "Choose a file, or drop it here";
  const shown = h("strong", prompt);
  const input = h("input", {
    type: "file",
    "aria-label": "File of examples",
    onchange: () => fill(shown, input.files[0]?.name ?? prompt),
  });
  const options = {
    text_column: field("Text column", h("input", { placeholder: "Found by itself" })),
    label_column: field("Label column", h("input", { placeholder: "Found by itself" })),
    id_column: field("Id column", h("input", { placeholder: "None" })),
    encoding: field("Encoding", h("input", { placeholder: "utf-8" })),
  };
  const more = h(
    "details",
    h("summary", "Columns and encoding"),
    h(".row", Object.values(options)),
  );
  const zone = h(
    ".drop",
    h(".emblem", icon("upload")),
    shown,
    h("small", "CSV, Excel, JSON or mail, as it was saved: a text and a label in each row."),
    input,
  );

  async function learn(api, settings, answer) {
    const [file] = input.files;
    if (!file) throw refuse("choose a file first");
    if (file.size > MAX_FILE_BYTES)
      throw refuse("the file is over 256 MiB: compress it with gzip, or use `bayestream seed`");
    const chosen = Object.entries(options).map(([name, each]) => [name, each.control.value.trim()]);
    try {
      return await api.upload(file, {
        ...Object.fromEntries(chosen),
        ...settings,
        name: file.name,
        by: knownName(),
        answer,
      });
    } catch (error) {
      more.open ||= !error.question && /column|encoding/.test(error.message);
      error.message = error.message.replace(
        /pass --(\S+)|--(\S+-column)/gi,
        (flag, first, later) => {
          const name = options[(first ?? later).replace("-", "_")]?.firstChild.textContent;
          return name ? `${first ? "fill in " : ""}“${name}”` : flag;
        },
      );
      throw error;
    }
  }
  return {
    title: "From a file",
    panel: h(".stack", zone, isAdding && h("small", REPEATS), more),
    learn,
  };
}

function typedSource() {
  const rows = h(".stack.tight");
  function addRow([text, label] = ["", ""]) {
    const place = rows.children.length + 1;
    const oninput = () => row === rows.lastChild && addRow();
    const row = h(
      ".typed",
      { oninput, "data-id": `typed-${randomId()}` }, // With an id, a second try counts once.
      h("input", { placeholder: text || "Text", "aria-label": `Text ${place}`, dir: "auto" }),
      h("input", {
        placeholder: label || "Label",
        "aria-label": `Label ${place}`,
        autocapitalize: "off",
      }),
    );
    rows.append(row);
  }
  STARTERS.forEach((each) => addRow(each));

  async function learn(api, settings) {
    const examples = [];
    for (const [index, row] of [...rows.children].entries()) {
      const [text, label] = [...row.children].map((input) => input.value.trim());
      if (!text !== !label) throw refuse(`row ${index + 1} needs both a text and a label`);
      if (text) examples.push({ id: row.dataset.id, text, label, by: knownName() });
    }
    if (!examples.length) throw refuse("type an example and its label first");
    if (settings.kind) await api.put("", settings);
    await api.post("/examples", examples);
    return { learned: examples.length, read: [], warnings: [] };
  }
  return {
    title: "Type examples",
    panel: h(
      ".stack.tight",
      rows,
      h("small", "A few for each of two labels are enough to start. More rows appear as you type."),
    ),
    learn,
  };
}

function finished(model, { learned, already_seeded, read, warnings }) {
  const again = already_seeded ? `${counted(already_seeded, "row")} had been learned before. ` : "";
  const actions = [
    h("a.button.primary", { href: `#/${model}/try` }, "Try it"),
    h("a.button", { href: `#/${model}/overview` }, "Overview"),
  ];
  return [
    empty("check", `Learned ${counted(learned, "example")}`, again + read.join(" "), actions),
    h(
      "ul.warnings",
      warnings.map((warning) => h("li", icon("warning"), h("p", warning))),
    ),
  ];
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
    kinds.map((each) => [each, each]),
    "boosted",
  );
  const sources = [fileSource(isAdding), typedSource()];
  const progress = h("div");
  const card = h("section.card");
  let source;

  function choose(chosen) {
    source = chosen;
    for (const each of sources) each.panel.hidden = each !== chosen;
    fill(progress);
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
    if (!isAdding && models.includes(model))
      throw refuse(`there is a model named ${model} already: choose another name`);
    fill(progress, loading("Reading…"));
    const timer = setInterval(showProgress, PROGRESS_MS, model);
    try {
      const report = await source.learn(
        modelApi(model),
        isAdding ? {} : { kind: kind.value },
        answers,
      );
      fill(card, finished(model, report)).querySelector("a").focus();
    } catch (error) {
      fill(progress);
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
          h("p", sentence(error.question.text)),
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
        field("Kind", kind, "Boosted suits most uses."),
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
