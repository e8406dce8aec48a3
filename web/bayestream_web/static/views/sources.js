// Where new examples come from. Each source's `learn` gives the server's report of a seeding, and
// its `identity` is the same for as long as a second try would send the same examples.

import { refusal } from "../api.js";
import { fill, h, randomId } from "../dom.js";
import { icon } from "../parts/icons.js";
import { knownName } from "../parts/person.js";
import { field, select } from "../parts/pieces.js";

/** The upload's options, by the names that the server gives them. */
const FILE_OPTIONS = {
  text_column: "Text column",
  label_column: "Label column",
  id_column: "Id column",
  id_prefix: "Put before each id",
  label: "One label for all rows",
  label_separator: "Between labels",
  fields: "More text columns",
  attributes: "Category columns",
  encoding: "Encoding",
  delimiter: "Separator",
  no_header: "First row",
  quotes: "Quotation marks",
  format: "Format",
  sheet: "Sheet",
  rows_at: "Rows at",
};

/** The options that are tick boxes, each as a reply to a question. */
export const OFFERS = {
  multi_label: "Let a text have several labels",
  backlog: "No labels yet: keep the rows for review",
};

const UTF_8 = ["", "Unicode (UTF-8)"];
const MAX_FILE_BYTES = 256 * 2 ** 20; // A browser would hide the server's early refusal.
const REPEATS = "Only new or changed rows take effect, so a file can be uploaded again.";
const KINDS_OF_FILE =
  "CSV, Excel, JSON or mail, as it was saved: a text in each row, and its label if it has one.";
const OTHER_ENCODINGS = "Others are offered if the file needs one.";
const FORMATS = ["csv", "json", "fasttext", "lines", "text", "mail", "mbox"];
const LISTS = ["fields", "attributes"];
const STARTERS = [
  ["I was charged twice", "billing"],
  ["Where is my parcel?", "shipping"],
  ["Please send me a refund", "billing"],
];

function optionOf(name, value) {
  if (LISTS.includes(name)) return value.split(",").map((each) => each.trim());
  return name === "label_separator" ? value : value.trim(); // That may be a space.
}

function fileControls(isAdding) {
  const text = (placeholder) => h("input", { placeholder, autocapitalize: "off" });
  const choice = (...options) => select({}, [["", "Found by itself"], ...options]);
  return {
    text_column: text(isAdding ? "As before" : "Found by itself"),
    label_column: text(isAdding ? "As before" : "Found by itself"),
    id_column: text(isAdding ? "As before" : "None"),
    id_prefix: text("None"),
    label: text("None"),
    label_separator: text("Such as ;"),
    // A model that exists has its own.
    ...(!isAdding && {
      fields: text("The subject, if any"),
      attributes: text("Such as: channel, plan"),
    }),
    encoding: select({}, [UTF_8]),
    delimiter: text("Found by itself"),
    no_header: choice(["true", "Is data"]),
    quotes: choice(["true", "Enclose cells"], ["false", "Are plain text"]),
    format: choice(...FORMATS.map((each) => [each, each])),
    sheet: text("Found by itself"),
    rows_at: text("Found by itself"),
  };
}

/** A browser refuses to read a file that has changed on disk since it was chosen. */
const isReadable = (file) =>
  file
    .slice(0, 1)
    .arrayBuffer()
    .then(
      () => true,
      () => false,
    );

export function fileSource(isAdding, onChoice) {
  const prompt = "Choose a file, or drop it here";
  const [shown, controls] = [h("strong", prompt), fileControls(isAdding)];
  const about = h("small", KINDS_OF_FILE);
  const backlog = h("input", { type: "checkbox" });
  let file = null;
  let lastName = null;

  function choose(chosen) {
    if (lastName && chosen) {
      // A mended file keeps its columns, but may have been saved in another encoding.
      const outdated = chosen.name === lastName ? [controls.encoding] : Object.values(controls);
      for (const control of outdated) control.value = "";
      offerEncodings([]);
    }
    [file, lastName] = [chosen, chosen?.name ?? lastName];
    input.value = ""; // Or choosing the same file again would go unnoticed.
    fill(shown, file?.name ?? prompt);
    fill(about, file ? "Choose another, or drop it here" : KINDS_OF_FILE);
    zone.classList.toggle("filled", Boolean(file));
    onChoice();
  }

  const input = h("input", {
    type: "file",
    "aria-label": "File of examples",
    onchange: () => input.files[0] && choose(input.files[0]),
  });
  const preview = h("span", OTHER_ENCODINGS);
  const fields = new Map(
    Object.entries(controls).map(([name, each]) => [
      name,
      field(FILE_OPTIONS[name], each, name === "encoding" && preview),
    ]),
  );
  const others = h(".row.options", [...fields.values()]);
  const more = h("details", h("summary", "Columns and encoding"), others);
  const zone = h(".drop", h(".emblem", icon("upload")), shown, about, input);

  function offerEncodings(choices) {
    const options = [UTF_8, ...choices.map((each) => [each.encoding, each.name])];
    fill(controls.encoding, ...select({}, options).children);
    controls.encoding.onchange = () => {
      const chosen = choices.find((each) => each.encoding === controls.encoding.value);
      fill(preview, chosen?.preview.join(" | ") ?? OTHER_ENCODINGS);
    };
    controls.encoding.onchange();
  }

  function useEncoding(encoding, choices) {
    offerEncodings(choices);
    controls.encoding.value = encoding;
    controls.encoding.onchange();
  }

  /** Hands over the fields of these options, to stand beside a message. The rest are folded up. */
  function takeFields(names) {
    const taken = names.filter((name) => fields.has(name)).map((name) => fields.get(name));
    fill(others, [...fields.values()]);
    if (taken.length) more.open = false;
    return taken;
  }

  async function requireUnchanged() {
    if (await isReadable(file)) return;
    choose(null);
    throw refusal(`${lastName} has changed since you chose it: choose it again`, input);
  }

  async function learn(api, settings) {
    if (!file) throw refusal("choose a file first", input);
    if (file.size > MAX_FILE_BYTES)
      throw refusal("the file is over 256 MiB: split it, or compress it with gzip", input);
    await requireUnchanged();
    const chosen = Object.entries(controls).map(([name, { value }]) => [
      name,
      optionOf(name, value),
    ]);
    try {
      return await api.upload(file, {
        ...Object.fromEntries(chosen),
        ...settings,
        name: file.name,
        backlog: backlog.checked || null,
        by: knownName(),
      });
    } catch (error) {
      if (error.code === "unreachable") await requireUnchanged();
      throw error;
    }
  }
  return {
    title: "From a file",
    panel: h(
      ".stack",
      zone,
      h("label.check", backlog, "Keep the rows that have no label, for review"),
      isAdding && h("small", REPEATS),
      more,
    ),
    learn,
    identity: () => [file?.name, file?.size, ...Object.values(controls).map((each) => each.value)],
    backlog,
    takeFields,
    useEncoding,
  };
}

/** `hasSets` tells whether the model is, or is to be, multi-label. */
export function typedSource(hasSets) {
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
      if (!text !== !label)
        throw refusal(`row ${index + 1} needs both a text and a label`, row.children[text ? 1 : 0]);
      if (text)
        examples.push({ id: row.dataset.id, text, label: hasSets() ? label.split(",") : label });
    }
    if (!examples.length)
      throw refusal("type an example and its label first", rows.querySelector("input"));
    // As a file, they are all checked before a model is made.
    // In the form of a download they bring their ids, and the model remembers no columns.
    const lines = examples.map((each) => `${JSON.stringify({ ...each, by: null, time: null })}\n`);
    const file = new Blob(lines);
    const how = { name: "typed examples", format: "json", by: knownName() };
    return { ...(await api.upload(file, { ...settings, ...how })), files: [] };
  }
  return {
    title: "Type examples",
    panel: h(
      ".stack.tight",
      rows,
      h("small", "A few for each of two labels are enough to start. More rows appear as you type."),
      h("small", "If a text can have several labels, put commas between them."),
    ),
    learn,
    identity: () => rows.firstChild.dataset.id, // A row that was edited since replaces itself.
  };
}
