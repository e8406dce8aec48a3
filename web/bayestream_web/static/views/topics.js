// Groups of like messages. A person reads one, unticks the strays, and labels the rest at once.

import { isAdmin } from "../caller.js";
import { fill, h, randomId } from "../dom.js";
import { counted, gist, isSameLabel, number, percent } from "../format.js";
import { formDialog } from "../parts/dialog.js";
import { icon } from "../parts/icons.js";
import { myName } from "../parts/person.js";
import { addNames } from "../parts/picker.js";
import { chip, field, heading } from "../parts/pieces.js";
import { setEditor } from "../parts/set-editor.js";
import { button, empty, keepsNoTexts, loading, toast } from "../parts/states.js";
import { ROWS_AT_ONCE, tickedRows } from "../parts/ticked.js";

const MOST_TOPICS = 30;
const TEXTS_SHOWN = 3;
const SURE = 0.9;
const ABOUT = "Groups of like messages that wait for a label. The least known come first.";

const EXACTLY = "Each ticked message gets exactly these labels, and no other.";

const titleOf = (topic) => topic.words.join(", ") || "Like messages";

/** `read` gives what the control has now. */
function oneLabel(names, first = "") {
  const [list, novelty] = [randomId(), h("span")];
  const read = () => input.value.trim();

  function draw() {
    const isNew = read() && !names.some((name) => isSameLabel(name, read()));
    fill(novelty, isNew ? "This will be a new label." : "One that the model has, or a new one.");
  }
  const input = h("input", {
    list,
    value: first,
    required: true,
    pattern: ".*\\S.*",
    autocomplete: "off",
    autocapitalize: "off",
    autofocus: true,
    oninput: draw,
  });
  const options = names.map((value) => h("option", { value }));
  draw();
  return { control: [field("Label", input, novelty), h("datalist", { id: list }, options)], read };
}

function severalLabels(names, first) {
  const editor = setEditor(names, first);
  editor.input.autofocus = true;
  return { control: [editor, h("small", EXACTLY)], read: editor.read };
}

/** `onDone` is given the server's report, with the label. */
async function labelGroup(page, topic, { names, hasSets }, onDone) {
  const [by, without] = [await myName(), new Set()];
  const ids = topic.ids.toReversed(); // The strays are among the least typical.
  const guess = topic.confidence >= SURE && !topic.is_new ? topic.label : undefined;
  const { control, read } = (hasSets ? severalLabels : oneLabel)(names, guess);

  function draw() {
    const count = ids.length - without.size;
    fill(dialog.submit, `Label ${counted(count, "message")}`).disabled = !count;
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
    const [label, ticked] = [read(), ids.filter((id) => !without.has(id))];
    const given = { ids: ticked, [hasSets ? "labels" : "label"]: label, by };
    onDone({ ...(await page.api.post("/topics/label", given)), label });
  }

  const heads = ["Message"];
  const rows = await tickedRows({ heads, total: ids.length, rowsFrom, without, onChange: draw });
  rows.classList.add("members");
  const dialog = formDialog(
    { title: titleOf(topic), verb: "Label", isWide: true, job },
    control,
    h("p.quiet", "Untick any that do not belong. The least typical come first."),
    rows,
  );
  draw();
}

function topicCard(page, topic, labels) {
  const card = h("li.card.topic");

  async function undo({ group }) {
    const { removed } = await page.api.post("/undo", { group, undone_by: await myName() });
    toast(`${counted(removed, "message")} went back to waiting.`);
    drawWaiting().querySelector("button").focus();
  }

  function drawLabelled(report) {
    const { label, labelled, skipped } = report;
    addNames(labels.names, label);
    const others = skipped.length > 0 && ` ${number(skipped.length)} no longer waited.`;
    fill(
      card,
      h(
        ".card-head",
        h(
          "p",
          { role: "status" },
          `Labelled ${counted(labelled, "message")} as `,
          chip(label),
          others,
        ),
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
            topic.label != null && [
              " · taken for ",
              chip(topic.label),
              ` ${percent(topic.confidence)}`,
            ],
          ),
        ),
        button("", () => labelGroup(page, topic, labels, drawLabelled), "Read and label…"),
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
      isAdmin() && h("a.button", { href: `#/new?model=${page.model}` }, "Upload a file"),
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
  const known = { names: labels.map((each) => each.label), hasSets: settings.multi_label };
  const cards = found.map((topic) => topicCard(page, topic, known));
  fill(place, cards.length ? h("ol.stack", cards) : nothingToGroup(page));
}
