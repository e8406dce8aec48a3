// Groups of like messages. A person reads one, unticks the strays, and labels the rest at once.

import { isAdmin } from "../caller.js";
import { fill, h } from "../dom.js";
import { counted, number, percent } from "../format.js";
import { icon } from "../parts/icons.js";
import { knownLabels } from "../parts/known-labels.js";
import { myName } from "../parts/person.js";
import { chip, heading } from "../parts/pieces.js";
import { button, empty, keepsNoTexts, loading, report, toast } from "../parts/states.js";
import { stepsOf } from "./topic-steps.js";
import { readAndLabel, titleOf } from "./topic.js";

const MOST_TOPICS = 30;
const TEXTS_SHOWN = 3;
const STEPS_SHOWN = 2;
const ABOUT = "Groups of like messages that wait for a label. The least known come first.";

function stepRow(steps, step, onUndone) {
  const { label, labelled, skipped } = step;
  async function undo() {
    await steps.undo(step);
    toast(`Took back ${counted(labelled, "label")}.`);
    onUndone();
  }
  const others = skipped > 0 && ` ${number(skipped)} no longer waited.`;
  return h(
    ".step",
    h("p", { role: "status" }, `Labelled ${counted(labelled, "message")} as `, chip(label), others),
    labelled > 0 && button(".plain", undo, icon("undo"), "Undo"),
  );
}

function earlierSteps(page, steps) {
  const rows = steps.all().map((step) => stepRow(steps, step, page.redraw));
  const older = rows.slice(STEPS_SHOWN);
  return (
    rows.length > 0 &&
    h(
      "section.card.steps",
      rows.slice(0, STEPS_SHOWN),
      older.length > 0 && h("details", h("summary", `${older.length} more`), older),
    )
  );
}

function topicCard(page, topic, labels) {
  const card = h("li.card.topic", { tabindex: -1 });
  const unticked = new Set();

  async function give(ids, label) {
    const steps = stepsOf(page.model);
    fill(card, h("p.step", `Labelling ${counted(ids.length, "message")}…`));
    const step = await steps.give(ids, label).catch((error) => {
      drawWaiting();
      throw error;
    });
    if (step.labelled) labels.add(label);
    fill(
      card,
      stepRow(steps, step, () => drawWaiting().querySelector("button").focus()),
    );
    // Once the dialog has closed. On Undo, one more Enter would take it all back.
    setTimeout(() => card.focus({ preventScroll: true }));
  }

  async function open() {
    await myName();
    await readAndLabel(page, topic, labels, unticked, give);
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
        button("", open, "Read and label…"),
      ),
      h(
        "ul.bullets",
        topic.texts.slice(0, TEXTS_SHOWN).map((text) => h("li", h("bdi.two-lines", text))),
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
  const labels = await knownLabels(page);
  if (!labels.settings.keep_text)
    return fill(page.root, keepsNoTexts("Topics", "it has none to group"));
  const steps = stepsOf(page.model);
  await steps.finish().catch(report);
  const place = h("div", h("section.card", loading("Grouping the messages…")));
  const again = button("", page.redraw, "Group again");
  fill(page.root, h(".narrow", heading("Topics", ABOUT, again), earlierSteps(page, steps), place));
  const found = await page.api.get("/topics", { limit: MOST_TOPICS });
  const cards = found.map((topic) => topicCard(page, topic, labels));
  fill(place, cards.length ? h("ol.stack", cards) : nothingToGroup(page));
}
