// The kept examples: search, filter and page.

import { refusal } from "../api.js";
import { isAdmin } from "../caller.js";
import { fill, h } from "../dom.js";
import { counted, gist, isSameLabel, number } from "../format.js";
import { icon } from "../parts/icons.js";
import { knownLabels } from "../parts/known-labels.js";
import { chip, heading, labelSelect, select, table, when } from "../parts/pieces.js";
import { button, empty, failed, keepsNoTexts, loading, report } from "../parts/states.js";
import { minutesAgo, PERIODS, undoLabels } from "../parts/undo.js";
import { erase } from "./erase.js";
import { openExample } from "./example.js";

const PAGE_SIZE = 25;
const TYPING_MS = 250;

const searchOf = ({ containing, label, by, period }) => ({
  containing,
  label,
  by: by?.trim(),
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
    h(
      "td.text",
      h("button.cover", { onclick: open, dir: "auto" }, h("span.two-lines", gist(example))),
    ),
    h("td.label", chip(example.label)),
    h("td.by.quiet", h("bdi", example.by)),
    h("td.time.quiet", when(example.time)),
  );
}

function filters(page, names, onChange) {
  const { params } = page;
  let timer;
  const oninput = ({ target }) => {
    page.remember({ [target.name]: target.value, after: null, passed: null, open: null });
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
        placeholder: "Search the texts, or an id",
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

/** Says so, since a merge may have brought other examples under the new name. */
function followRename(page, labels) {
  const { label } = page.params;
  const now = label && labels.currentName(label);
  if (now === label) return null;
  page.remember({ label: now });
  return h("p.quiet", chip(label), " has been renamed to, or merged into, ", chip(now), ".");
}

/** `passed` counts the newer examples. An address that was typed may lack it. */
function placeInList({ after, passed }, shown) {
  if (after && !(passed > 0)) return number(shown);
  const before = after ? +passed : 0;
  return `${number(before + 1)}–${number(before + shown)}`;
}

export async function examples(page) {
  const { params } = page;
  const [summary, labels] = await Promise.all([page.api.get(""), knownLabels(page)]);
  if (!labels.settings.keep_text)
    return fill(page.root, keepsNoTexts("Examples", "there are none to show"));
  const names = labels.names.toSorted();
  const renamed = followRename(page, labels);
  const open = (id) => openExample(page, id, labels, update);
  const [position, results, footer] = [h("p.quiet", { role: "status" }), h("div"), h(".pager")];
  const rows = new Map(); // each listed example with its element, by id
  let latest = null;

  function update(now) {
    const { example, element } = rows.get(now.id) ?? {};
    const isSame = (name) => example[name] === now[name];
    if (example && !(isSameLabel(example.label, now.label) && ["by", "text"].every(isSame)))
      element.replaceWith(rowOf(now));
  }

  function rowOf(example) {
    const element = row(example, () => open(example.id));
    rows.set(example.id, { example, element });
    return element;
  }

  function drawRows(found) {
    rows.clear();
    fill(
      results,
      found.length > 0 && table(".examples", ["Text", "Label", "By", "When"], found.map(rowOf)),
    );
  }

  async function showTotal(search, shown, say) {
    const place = placeInList(params, shown);
    let [total, after] = [summary.kept_examples, null];
    if (Object.values(search).some(Boolean)) {
      total = 0;
      do {
        const reply = await page.api.get("/examples", { ...search, after, limit: 0 });
        if (search !== latest) return;
        [total, after] = [total + reply.found, reply.next];
        say(`${place} of ${number(total)} found so far…`);
      } while (after);
    }
    say(`${place} of ${counted(Math.max(total, shown), "example")}`);
  }

  /** Since this view was drawn. */
  function isMerged(label) {
    const now = labels.currentName(label);
    return names.filter((name) => labels.currentName(name) === now).length > 1;
  }

  /** A sender is found in any case, but undone only as spelled. */
  async function undo() {
    await labels.refresh();
    if (isMerged(params.label)) {
      page.redraw();
      throw refusal(
        `${params.label} has been merged with another label, so look at the list again`,
      );
    }
    const senders = new Set([...rows.values()].map(({ example }) => example.by));
    const { by } = searchOf(params);
    const spelled = [...senders].filter((each) => each?.toLowerCase() === by?.toLowerCase());
    undoLabels(page, names, { ...params, by: by && spelled.length === 1 ? spelled[0] : by });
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
              isAdmin() &&
                h("a.button.primary", { href: `#/new?model=${page.model}` }, "Add examples"),
            ),
      );
    }
    const to = (place, text) =>
      h("a.button.small", { href: page.link("examples", { ...params, ...place }) }, text);
    const passed = (params.after ? +params.passed : 0) + found.length || null;
    const [{ containing }, total] = [params, h("span.quiet")];
    const say = (text) => [position, total].forEach((each) => fill(each, text));
    if (found.length && (next || params.after)) showTotal(latest, found.length, say).catch(report);
    else fill(total, counted(found.length, "example"));
    fill(
      footer,
      found.length > 0 && total,
      h(
        ".actions",
        containing &&
          isAdmin() &&
          button(
            ".plain.small.bad",
            () => erase(page, { containing }),
            "Erase all with this text…",
          ),
        params.after && to({ after: null, passed: null, open: null }, "Newest"),
        next && to({ after: next, passed, open: null }, ["Older", icon("arrow")]),
      ),
    );
  }

  // A rare search takes many short requests, and shows what it has so far.
  async function load() {
    const search = (latest = searchOf(params));
    const found = [];
    fill(position);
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
      if (search !== latest) return;
      found.push(...reply.examples);
      if (reply.examples.length || !scanned) drawRows(found);
      [after, scanned] = [reply.next, scanned + reply.scanned];
    } while (after && found.length < PAGE_SIZE);
    drawEnd(found, after);
  }

  const reload = () =>
    load().catch((error) => {
      if (!error.code || error.name === "AbortError") throw error;
      if (error.code === "unknown_model") return page.redraw();
      rows.clear();
      fill(results, failed(error, reload));
      fill(footer);
    });
  fill(
    page.root,
    heading(
      "Examples",
      `${counted(summary.kept_examples, "example")}, learned and kept.`,
      button("", undo, icon("undo"), "Undo…"),
      isAdmin() && [
        button("", () => download(page), icon("download"), "CSV"),
        h("a.button.primary", { href: `#/new?model=${page.model}` }, icon("plus"), "Add"),
      ],
    ),
    h(
      ".stack.tight",
      { oninput: () => renamed?.remove() },
      filters(page, names, reload),
      renamed,
      position,
    ),
    h("section.card.flush", results, footer),
  );
  await reload();
  if (params.open) open(params.open);
}
