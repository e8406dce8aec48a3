// One message at a time, a key press each.

import { fill, h } from "../dom.js";
import { counted, gist, number, percent, ranked } from "../format.js";
import { icon } from "../parts/icons.js";
import { knownName, nameField } from "../parts/person.js";
import { labelPicker } from "../parts/picker.js";
import { bar, chip, content, heading, labelName, when } from "../parts/pieces.js";
import { action, button, empty, keepsNoTexts, loading, report } from "../parts/states.js";
import { ReviewQueue } from "./review-queue.js";

const POLL_MS = 4000;
const LONG_TEXT = 240; // characters
const NUMBER_KEYS = 9;
const CHOICES_AMONG_MANY = 5;
const ABOUT = "The messages that the model is least sure of. It learns from each answer.";

function askWho(page) {
  const [control, save] = nameField();
  const onsubmit = action(() => {
    save();
    page.redraw();
  });
  fill(
    page.root,
    h(
      "form.card.stack.gate",
      { onsubmit },
      heading("Review", ABOUT),
      control,
      h("button.primary", "Start reviewing"),
    ),
  );
  control.querySelector("input").focus();
}

/** The likeliest labels, then the most common. */
function choicesFor(item, names) {
  const likely = new Map(ranked(item.probabilities));
  const count = names.length > NUMBER_KEYS ? CHOICES_AMONG_MANY : NUMBER_KEYS;
  return [...new Set([...likely.keys(), ...names])]
    .slice(0, count)
    .map((label) => [label, likely.get(label)]);
}

const about = (item) =>
  h(
    ".about",
    item.audit
      ? h(
          "span",
          h("span.badge.accent", "Spot check"),
          " Drawn at random: label it even if the model is right.",
        )
      : h(
          "span.badge",
          item.label
            ? `${percent(item.confidence)} sure when it arrived`
            : "The model had no guess",
        ),
    h("span.clipped", h("bdi.id", item.id), " · ", when(item.time * 1000)),
  );

function nothingWaits(page, queue) {
  const { skipped } = queue.state;
  return empty(
    "check",
    "Nothing to review",
    "A message comes here when it is predicted with an id. New ones appear by themselves.",
    skipped.length > 0 &&
      button("", () => queue.unskip(), `Show ${counted(skipped.length, "skipped message")}`),
    h("a.button", { href: page.link("try") }, "Try a text"),
  );
}

export async function review(page) {
  if (!knownName()) return askWho(page);
  const [labels, settings] = await Promise.all([
    page.api.get("/labels"),
    page.api.get("/settings"),
  ]);
  if (!settings.keep_text) return fill(page.root, keepsNoTexts("Review", "it has none to review"));
  const names = labels.sort((a, b) => b.documents - a.documents).map((each) => each.label);
  const queue = new ReviewQueue(page, draw);
  let shown;
  let choices = [];

  const attempt = (work) => work.catch(report);
  function give(label) {
    if (!queue.current) return;
    picker.input.blur();
    attempt(queue.label(label, knownName()).then(() => names.includes(label) || names.push(label)));
    attempt(queue.refill());
  }
  function skip() {
    if (!queue.current) return;
    queue.skip();
    attempt(queue.refill());
  }
  const takeBack = () => attempt(queue.takeBack());

  const message = h(".message", {
    "aria-live": "polite",
    tabindex: 0,
    role: "group",
    "aria-label": "Message",
  });
  const list = h("ol.choices");
  const picker = labelPicker(`Search ${counted(names.length, "label")}`, names, give);
  picker.append(h("kbd", "/"));
  const desk = h(
    "section.card.desk",
    { hidden: true },
    message,
    list,
    h(".others", picker, h("button", { onclick: skip }, "Skip", h("kbd", "S"))),
  );
  const idle = h("section.card");
  const [tally, last] = [h("span.badge"), h("span.clipped")];
  const trail = h(
    ".trail",
    last,
    h("button.plain", { onclick: takeBack }, icon("undo"), "Take back", h("kbd", "U")),
  );

  function drawItem(item) {
    const focused = [...list.querySelectorAll("button")].indexOf(document.activeElement);
    choices = choicesFor(item, names);
    fill(message, about(item), content(item)).scrollTop = 0;
    message.classList.toggle("long", message.lastChild.textContent.length > LONG_TEXT);
    const buttons = choices.map(([label, share], index) =>
      h(
        "button.choice",
        { onclick: () => give(label) },
        h("kbd", index + 1),
        labelName(label),
        share != null && [bar(share), h("span.count", percent(share))],
      ),
    );
    fill(
      list,
      buttons.map((each) => h("li", each)),
    );
    buttons[focused]?.focus();
  }

  function draw() {
    const { current, state } = queue;
    const given = state.done.at(-1);
    fill(tally, `${number(state.count)} labelled`);
    trail.hidden = !given;
    if (given) fill(last, chip(given.label), " ", h("bdi", gist(given.item)));
    [desk.hidden, idle.hidden] = [!current, Boolean(current)];
    const now =
      current ?? (state.isExhausted ? `none, with ${state.skipped.length} skipped` : "fetching");
    if (now === shown) return;
    shown = now;
    if (current) drawItem(current);
    fill(
      idle,
      !current &&
        (state.isExhausted
          ? nothingWaits(page, queue)
          : loading("Finding the least sure messages…")),
    );
  }

  function onKey(event) {
    if (
      event.ctrlKey ||
      event.metaKey ||
      event.altKey ||
      event.repeat ||
      document.querySelector("dialog")
    )
      return;
    if (event.target.closest("input, select, textarea"))
      return void (event.key === "Escape" && event.target.blur());
    const digit = event.code.match(/^Digit([1-9])$/)?.[1]; // On some layouts a digit needs Shift.
    const key = event.key.toLowerCase();
    const choice = choices[(/^[1-9]$/.test(key) ? key : digit) - 1];
    const job =
      { s: skip, u: takeBack, "/": () => picker.input.focus() }[key] ??
      (choice && (() => give(choice[0])));
    if (job) event.preventDefault();
    job?.();
  }

  fill(page.root, h(".narrow", heading("Review", ABOUT, tally), desk, idle, trail));
  addEventListener("keydown", onKey, { signal: page.signal });
  draw();
  await queue.refill();
  page.every(POLL_MS, () => queue.refill());
}
