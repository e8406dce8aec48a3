// Every label with its size and quality.

import { isAdmin } from "../caller.js";
import { fill, h } from "../dom.js";
import { counted, number, percent } from "../format.js";
import { aboutShares } from "../parts/estimate.js";
import { icon } from "../parts/icons.js";
import { mergeLabels } from "../parts/merge.js";
import { matching } from "../parts/picker.js";
import { bar, heading, labelName, table } from "../parts/pieces.js";
import { button, empty, loading } from "../parts/states.js";
import { openLabel } from "./label.js";
import { threshold } from "./threshold.js";

// Each order puts first what a person would look for: the largest, or the weakest.
const COLUMNS = new Map([
  ["label", { title: "Label", order: (a, b) => a.label.localeCompare(b.label) }],
  [
    "examples",
    { title: "Examples", order: (a, b) => b.documents - a.documents, way: "descending" },
  ],
  [
    "precision",
    {
      title: "Precision",
      about: "Of its answers with this label, the share that were right",
      order: (a, b) => (a.precision ?? 2) - (b.precision ?? 2),
    },
  ],
  [
    "recall",
    {
      title: "Recall",
      about: "Of the messages with this label, the share that it found",
      order: (a, b) => (a.recall ?? 2) - (b.recall ?? 2),
    },
  ],
]);

export async function labels(page) {
  const { params } = page;
  const all = await page.api.get("/labels");
  const title = heading(
    "Labels",
    `${counted(all.length, "label")}. Open one for its telling words${isAdmin() ? ", or tick several to merge them" : ""}.`,
  );
  if (!all.length) {
    const add =
      isAdmin() && h("a.button.primary", { href: `#/new?model=${page.model}` }, "Add examples");
    return fill(
      page.root,
      heading("Labels", "What the model can answer."),
      h(
        "section.card",
        empty("labels", "No labels yet", "A label appears with its first example.", add),
      ),
    );
  }
  const status = page.api.get("/status");
  const byName = new Map(all.map((each) => [each.label, each]));
  const most = Math.max(...all.map((each) => each.documents), 1);
  const ticked = new Set();
  const list = h("section.card.flush");
  const basis = h("p.note");
  const merge = button("", () => mergeLabels(page, [...ticked]), "Merge…");
  merge.disabled = true;

  function row(info) {
    const onchange = ({ target }) => {
      ticked[target.checked ? "add" : "delete"](info.label);
      merge.disabled = ticked.size < 2;
      fill(merge, merge.disabled ? "Merge…" : `Merge ${ticked.size}…`);
    };
    return h(
      "tr",
      isAdmin() &&
        h(
          "td.tick",
          h("input", {
            type: "checkbox",
            checked: ticked.has(info.label),
            "aria-label": `Select ${info.label}`,
            onchange,
          }),
        ),
      h(
        "td.name",
        button(".cover", async () => openLabel(page, info, await status), labelName(info.label)),
      ),
      h("td.size", h("div", bar(info.documents / most), h("span.count", number(info.documents)))),
      [info.precision, info.recall].map((share) => h("td.count", percent(share))),
    );
  }

  function draw() {
    const sort = COLUMNS.has(params.sort) ? params.sort : "examples";
    const head = ([name, { title, about, way = "ascending" }]) => {
      const onclick = () => {
        page.remember({ sort: name });
        draw();
        list.querySelector("[aria-sort] button").focus();
      };
      return h(
        `th.by-${name}`,
        { "aria-sort": name === sort && way },
        h("button", { onclick, title: about }, title),
      );
    };
    const found = matching([...byName.keys()], params.find ?? "").map((name) => byName.get(name));
    const heads = [...COLUMNS].map(head);
    if (isAdmin()) heads.unshift(h("th.tick", h("span.unseen", "Select")));
    fill(
      list,
      found.length
        ? table(".labels", heads, found.sort(COLUMNS.get(sort).order).map(row))
        : empty("search", "No label matches", "Try fewer letters."),
    );
  }

  const oninput = ({ target }) => {
    page.remember({ find: target.value });
    draw();
  };
  const find = h("input", {
    type: "search",
    value: params.find,
    placeholder: "Find a label",
    "aria-label": "Find a label",
    oninput,
  });
  const thresholdCard = h("section.card.threshold", loading("Reading the live figures…"));
  draw();
  fill(
    page.root,
    title,
    h(
      isAdmin() ? ".beside" : ".stack",
      h(
        ".stack",
        h(".filters", h(".search", icon("search"), find), isAdmin() && merge),
        basis,
        list,
      ),
      isAdmin() && thresholdCard,
    ),
  );

  const report = await status;
  fill(basis, aboutShares(report.quality.estimate));
  for (const [name, quality] of Object.entries(report.quality.labels))
    Object.assign(byName.get(name) ?? {}, quality);
  draw();
  if (byName.has(params.open)) openLabel(page, byName.get(params.open), report);
  if (isAdmin()) fill(thresholdCard, await threshold(page, report));
}
