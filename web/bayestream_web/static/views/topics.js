// Groups of like messages. A person reads one, unticks the strays, and labels the rest at once.

import { fill, h, randomId } from "../dom.js";
import { counted, gist, number, percent } from "../format.js";
import { formDialog } from "../parts/dialog.js";
import { icon } from "../parts/icons.js";
import { myName } from "../parts/person.js";
import { chip, field, heading } from "../parts/pieces.js";
import { button, empty, keepsNoTexts, loading, toast } from "../parts/states.js";
import { ROWS_AT_ONCE, tickedRows } from "../parts/ticked.js";

const MOST_TOPICS = 30;
const TEXTS_SHOWN = 3;
const SURE = 0.9;
const ABOUT = "Groups of like messages that wait for a label. The least known come first.";

const titleOf = (topic) => topic.words.join(", ") || "Like messages";

/** `onDone` is given the server's report, with the label. */
async function labelGroup(page, topic, names, onDone) {
  const [by, without, list] = [await myName(), new Set(), randomId()];
  const ids = topic.ids.toReversed(); // The strays are among the least typical.
  const novelty = h("span");
  const input = h("input", {
    list,
    value: topic.confidence >= SURE && !topic.is_new ? topic.label : "",
    required: true,
    pattern: ".*\\S.*",
    autocomplete: "off",
    autocapitalize: "off",
    autofocus: true,
    oninput: draw,
  });

  function draw() {
    const [count, typed] = [ids.length - without.size, input.value.trim().toLowerCase()];
    fill(dialog.submit, `Label ${counted(count, "message")}`).disabled = !count;
    const isNew = typed && !names.some((name) => name.toLowerCase() === typed);
    fill(novelty, isNew ? "This will be a new label." : "One that the model has, or a new one.");
  }

  async function rowsFrom(offset) {
    const some = ids.slice(offset, offset + ROWS_AT_ONCE);
    const found = await page.api.post("/messages", { ids: some });
    const waiting = new Map(found.filter((each) => each.is_waiting).map((each) => [each.id, each]));
    for (const id of some) if (!waiting.has(id)) without.add(id);
    return some.map((id) => [
      id,
      waiting.has(id) ? h("bdi", gist(waiting.get(id))) : h("span.quiet", "No longer waiting"),
    ]);
  }

  async function job() {
    const [label, ticked] = [input.value.trim(), ids.filter((id) => !without.has(id))];
    onDone({ ...(await page.api.post("/topics/label", { ids: ticked, label, by })), label });
  }

  const heads = ["Message"];
  const rows = await tickedRows({ heads, total: ids.length, rowsFrom, without, onChange: draw });
  rows.classList.add("members");
  const dialog = formDialog(
    { title: titleOf(topic), verb: "Label", isWide: true, job },
    field("Label", input, novelty),
    h(
      "datalist",
      { id: list },
      names.map((value) => h("option", { value })),
    ),
    h("p.quiet", "Untick any that do not belong. The least typical come first."),
    rows,
  );
  draw();
}

function topicCard(page, topic, names) {
  const card = h("li.card.topic");

  async function undo({ group }) {
    const { removed } = await page.api.post("/undo", { group, undone_by: await myName() });
    toast(`${counted(removed, "message")} went back to waiting.`);
    drawWaiting().querySelector("button").focus();
  }

  function drawLabelled(report) {
    const { label, labelled, skipped } = report;
    if (!names.includes(label)) names.push(label);
    const others = skipped.length > 0 && ` ${number(skipped.length)} no longer waited.`;
    fill(
      card,
      h(
        ".card-head",
        h("p", { role: "status" }, `Labelled ${counted(labelled, "message")} as `, chip(label), others),
        labelled > 0 && button(".plain", () => undo(report), icon("undo"), "Undo"),
      ),
    );
    setTimeout(() => card.querySelector("button")?.focus()); // Once the dialog has closed.
  }

  const drawWaiting = () =>
    fill(
      card,
      h(
        ".card-head",
        h(
          "div",
          h("h2", h("bdi", titleOf(topic)), " ", topic.is_new && h("span.badge.warn", "New")),
          h(
            "p",
            counted(topic.size, "message"),
            topic.label != null && [" · taken for ", chip(topic.label), ` ${percent(topic.confidence)}`],
          ),
        ),
        button("", () => labelGroup(page, topic, names, drawLabelled), "Read and label…"),
      ),
      h(
        "ul.bullets",
        topic.texts.slice(0, TEXTS_SHOWN).map((text) => h("li", h("bdi", text))),
      ),
    );
  return drawWaiting();
}

const nothingToGroup = (page) =>
  h(
    "section.card",
    empty(
      "topics",
      "No topics",
      "Too few like messages wait for a label. They come from a file without labels, or when they are predicted with an id.",
      h("a.button", { href: `#/new?model=${page.model}` }, "Upload a file"),
    ),
  );

export async function topics(page) {
  const [labels, settings] = await Promise.all([
    page.api.get("/labels"),
    page.api.get("/settings"),
  ]);
  if (!settings.keep_text) return fill(page.root, keepsNoTexts("Topics", "it has none to group"));
  const place = h("div", h("section.card", loading("Grouping the messages…")));
  const again = button("", page.redraw, "Group again");
  fill(page.root, h(".narrow", heading("Topics", ABOUT, again), place));
  const found = await page.api.get("/topics", { limit: MOST_TOPICS });
  const names = labels.map((each) => each.label);
  const cards = found.map((topic) => topicCard(page, topic, names));
  fill(place, cards.length ? h("ol.stack", cards) : nothingToGroup(page));
}
