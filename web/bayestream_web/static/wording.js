// The server words its errors for the command line. Here they name the page's own controls.

/** The upload's options, by the name that the server and its flags give them. */
export const FILE_OPTIONS = {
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

export const SEVERAL_LABELS = "A text can have several labels, or none";

const named = (option) => `“${FILE_OPTIONS[option]}”`;
const OPTION_OF = { field: "fields", attribute: "attributes", "file-format": "format" };
const optionOf = (flag) => OPTION_OF[flag] ?? flag.replace("-", "_");

const PHRASES = [
  [/\. If it is, say so with `labels merge`.*/, ". Choose that one, or a name that differs more"],
  [/ or, to keep them apart, give the model a list of --labels with both/, ", or name them apart"],
  [/(?:join them with )?`labels merge`(?: joins two)?/, "merge them under Labels"],
  [/ or rebuilt with --multi-label/, ` with “${SEVERAL_LABELS}” ticked`],
  [/, or free it with `labels remove`/, ""],
  [/(?:[:;] )?see `labels`(?: for those it has)?/, ""],
  [/: see `(?:status|dead list)`/, ""],
  [/`undo` that seeding first/, "first undo that upload under Examples"],
  [/: mend those that `bayestream suspects[^`]*` lists/, ""],
  [/the audit items of `bayestream review[^`]*`/, "the spot checks in Review"],
  [/: `bayestream configure[^`]*`$|, or lower --target-precision$/, ""],
  [/pass --backlog to keep its rows for review/, "keep its rows for review"],
  [/raise the limit with --keep-backlog/, "have an admin raise the limit"],
  [/; `rebuild` drops them/, ""],
  [/run `(bayestream rebuild [^`]+)` and seed/, "have an admin run “$1”, and upload"],
  [/ \(--no-keep-text\)/, ""],
  [/seed this file by itself with --id-prefix TEXT (to keep them apart), or .*/, "pass --id-prefix $1"],
  [
    /(?:raise (?:it|the limit) with )?`(configure [^`]+)`(?: changes the list)?/,
    "an admin can change that with “bayestream $1”",
  ],
  [
    /--containing needs at least (\d) characters, or (\d) with --whole-words/,
    "search for $1 characters or more, or for $2 with “Whole words only”",
  ],
  [/(?:pass )?--no-quotes/gi, `set ${named("quotes")} to “Are plain text”`],
  [/(?:pass )?--quotes/gi, `set ${named("quotes")} to “Enclose cells”`],
  [/(?:pass )?--no-header/gi, `set ${named("no_header")} to “Is data”`],
  [/(?:pass )?--file-format (text|lines|fasttext)/gi, `set ${named("format")} to “$1”`],
  [/(?:pass )?--label L\b/gi, `fill in ${named("label")}`],
  [/(--\S+) chooses/, "$1 can choose another"],
  [
    // A flag in a command that is shown whole stays as it is.
    /(pass )?(?<![\w'"-]|“bayestream [^”]*)--([a-z]+(?:-[a-z]+)?)/gi,
    (all, verb, flag) =>
      Object.hasOwn(FILE_OPTIONS, optionOf(flag))
        ? `${verb ? "fill in " : ""}${named(optionOf(flag))}`
        : all,
  ],
  [/(?<=\. )(fill in|set)(?= “)/g, (verb) => verb[0].toUpperCase() + verb.slice(1)],
];

export const inPageWords = (text) =>
  PHRASES.reduce((said, [pattern, words]) => said.replace(pattern, words), text);
