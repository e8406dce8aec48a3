// The kept examples: search, filter and page.

import { fill, h } from "../dom.js";
import { counted, gist, number } from "../format.js";
import { icon } from "../parts/icons.js";
import { chip, heading, labelSelect, select, table, when } from "../parts/pieces.js";
import { button, empty, failed, keepsNoTexts, loading } from "../parts/states.js";
import { minutesAgo, PERIODS, undoLabels } from "../parts/undo.js";
import { erase, openExample } from "./example.js";

const PAGE_SIZE = 25;
const TYPING_MS = 250;

const searchOf = ({ containing, label, by, period }) => ({
  containing,
  label,
  by,
  since: minutesAgo(period),
});

async function download(page) {
  const href = URL.createObjectURL(await page.api.download(searchOf(page.params)));
  h("a", { href, download: `${page.model}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

function row(example, open) {
  return h(
    "tr",
    h("td.text", h("button.cover", { onclick: open, dir: "auto" }, h("span", gist(example)))),
    h("td.label", chip(example.label)),
    h("td.by.quiet", h("bdi", example.by)),
    h("td.time.quiet", when(example.time)),
  );
}

function filters(page, names, onChange) {
  const { params } = page;
  let timer;
  const oninput = ({ target }) => {
    page.remember({ [target.name]: target.value, after: null, open: null });
    clearTimeout(timer);
    timer = setTimeout(onChange, TYPING_MS);
  };
  return h(
    ".filters",
    { role: "search", oninput },
    h(
      ".search",
      icon("search"),
      h("input", {
        name: "containing",
        type: "search",
        value: params.containing,
        placeholder: "Search the texts",
        "aria-label": "Search the texts",
      }),
    ),
    labelSelect({ name: "label", "aria-label": "Label" }, names, params.label),
    h("input", {
      name: "by",
      value: params.by,
      placeholder: "By anyone",
      "aria-label": "Labelled by",
    }),
    select(
      { name: "period", "aria-label": "Labelled when" },
      [["", "Any time"], ...PERIODS],
      params.period,
    ),
  );
}

export async function examples(page) {
  const { params } = page;
  const [summary, labels, settings] = await Promise.all(
    ["", "/labels", "/settings"].map((path) => page.api.get(path)),
  );
  if (!settings.keep_text)
    return fill(page.root, keepsNoTexts("Examples", "there are none to show"));
  const names = labels.map((each) => each.label);
  const [results, footer] = [h("div"), h(".pager")];
  let latest = null;

  function drawRows(found) {
    const rowOf = (example) => {
      let element;
      const relabelled = () => element.replaceWith((element = build()));
      const build = () => row(example, () => openExample(page, example, names, relabelled));
      return (element = build());
    };
    fill(
      results,
      found.length > 0 && table(".examples", ["Text", "Label", "By", "When"], found.map(rowOf)),
    );
  }

  function drawEnd(found, next) {
    const isFiltered = Object.values(searchOf(params)).some(Boolean);
    if (!found.length) {
      fill(
        results,
        isFiltered || params.after
          ? empty(
              "search",
              params.after ? "No older examples" : "Nothing matches",
              "Try fewer words, or other filters.",
              h("a.button", { href: page.link("examples") }, "Show all"),
            )
          : empty(
              "examples",
              "No examples yet",
              "Each label that the model learns is kept here.",
              h("a.button.primary", { href: `#/new?model=${page.model}` }, "Add examples"),
            ),
      );
    }
    const to = (after, text) =>
      h("a.button.small", { href: page.link("examples", { ...params, after, open: null }) }, text);
    const { containing } = params;
    fill(
      footer,
      found.length > 0 &&
        h("span.quiet", { role: "status" }, `${counted(found.length, "example")} shown`),
      h(
        ".actions",
        containing &&
          button(
            ".plain.small.bad",
            () => erase(page, { containing }),
            "Erase all with this text…",
          ),
        params.after && to(null, "Newest"),
        next && to(next, ["Older", icon("arrow")]),
      ),
    );
  }

  // A rare search takes many short requests, and shows what it has so far.
  async function load() {
    const search = (latest = searchOf(params));
    const found = [];
    let [after, scanned] = [params.after, 0];
    do {
      const progress = scanned
        ? `Searched ${number(scanned)} of ${number(summary.kept_examples)}…`
        : "Searching…";
      fill(footer, loading(progress, scanned ? scanned / summary.kept_examples : null));
      const reply = await page.api.get("/examples", {
        ...search,
        after,
        limit: PAGE_SIZE - found.length,
      });
      if (search !== latest) return [];
      found.push(...reply.examples);
      if (reply.examples.length || !scanned) drawRows(found);
      [after, scanned] = [reply.next, scanned + reply.scanned];
    } while (after && found.length < PAGE_SIZE);
    drawEnd(found, after);
    return found;
  }

  const reload = () =>
    load().catch((error) => {
      if (!error.code || error.name === "AbortError") throw error;
      fill(results, failed(error, reload));
      fill(footer);
    });
  fill(
    page.root,
    heading(
      "Examples",
      `${counted(summary.kept_examples, "example")}, learned and kept.`,
      button("", () => undoLabels(page, names, params), icon("undo"), "Undo…"),
      button("", () => download(page), icon("download"), "CSV"),
      h("a.button.primary", { href: `#/new?model=${page.model}` }, icon("plus"), "Add"),
    ),
    filters(page, names, reload),
    h("section.card.flush", results, footer),
  );
  const found = await load();
  if (params.open)
    openExample(
      page,
      found.find(({ id }) => id === params.open) ?? { id: params.open },
      names,
      () => drawRows(found),
    );
}
