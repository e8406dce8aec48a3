// The desk that both of Review's queues use: one message at a time, a key press each.

import { fill, h } from "../dom.js";
import { singleClick } from "../double-click.js";
import { counted, likelyWords, number } from "../format.js";
import { icon } from "../parts/icons.js";
import { labelPicker } from "../parts/picker.js";
import { content, when } from "../parts/pieces.js";
import { scroller } from "../parts/scroller.js";
import { button, loading, report, toast } from "../parts/states.js";
import { choiceList } from "./choices.js";
import { trailOf, whatHappened } from "./outcomes.js";
import { frame } from "./review.js";

const POLL_MS = 4000;
const LONG_TEXT = 240; // characters

/** By its letter or, on a layout of another script, by its place. */
function keyOf({ key, code }) {
  if (/^[1-9a-z/]$/i.test(key)) return key.toLowerCase();
  const digit = code.match(/^Digit([1-9])$/)?.[1]; // On some layouts a digit needs Shift.
  return digit ?? (/^[!-~]$/.test(key) ? key : { KeyS: "s", KeyU: "u", Slash: "/" }[code]);
}

/** `kind` says how this queue's messages are introduced, and which labels get a key or a tick. */
export async function desk(page, queue, labels, kind) {
  const { hasSets } = labels;
  let shown;
  let takenBack = null;
  // The person has begun to search or to tick. That is for the message on screen, so it stays.
  let isInUse = false;

  /** What was typed for a message goes with it. */
  function finish() {
    isInUse = false;
    picker.clear();
  }

  function choose(label, isTicked) {
    if (!queue.screen.item) {
      finish();
      picker.input.blur();
      return toast(`“${label}” was not saved, as no message is on screen.`, true);
    }
    if (!hasSets) return give(label);
    isInUse = true;
    picker.input.blur();
    list.tick(label, isTicked);
    drawButtons();
  }

  function save() {
    if (!queue.screen.item) return;
    try {
      picker.finish();
    } catch (error) {
      return report(error);
    }
    give([...list.ticked]);
  }

  function give(label) {
    finish();
    queue.label(label);
  }

  function skip() {
    finish();
    queue.skip();
  }

  function takeBack() {
    finish();
    queue.takeBack();
  }

  function search() {
    isInUse = true;
    picker.input.focus();
  }

  const text = h("div");
  const message = h(
    ".message",
    { "aria-live": "polite", tabindex: 0, role: "group", "aria-label": "Message" },
    text,
  );
  const list = choiceList(choose);
  const prompt = "Search, or type a new label";
  const picker = labelPicker(prompt, labels, (label) => choose(label, true), true);
  picker.append(h("kbd", "/"));
  for (const type of ["input", "pointerdown"]) picker.input.addEventListener(type, search);
  const [skipVerb, saveVerb] = [h("span"), h("span")];
  const card = h(
    "section.card.desk",
    scroller(message, { isText: true }),
    h(
      ".labelling",
      scroller(h(".keys", list)),
      h(
        ".others",
        picker,
        h("button", { onclick: singleClick(skip) }, skipVerb, h("kbd", "S")),
        hasSets && h("button.primary", { onclick: singleClick(save) }, saveVerb, h("kbd", "↵")),
      ),
    ),
  );
  const idle = h("section.card");
  const [tally, last] = [h("span.badge"), h("span.clipped", { role: "status" })];
  const trail = h(
    ".trail",
    last,
    h("button.plain", { onclick: singleClick(takeBack) }, icon("undo"), "Take back", h("kbd", "U")),
  );

  function drawButtons() {
    fill(skipVerb, queue.screen.phase === "saved" ? "Next" : "Skip");
    fill(saveVerb, list.ticked?.size === 0 ? "Save as none" : "Save");
  }

  function drawItem(item) {
    // Who takes a set back usually wants to mend one of its labels.
    const own = hasSets && takenBack?.id === item.id ? takenBack.label : null;
    list.begin(kind.choicesFor(item), hasSets ? kind.tickedFor(item) : null, own);
    list.follow(labels);
    takenBack = null;
    const origin = h("span.clipped", h("bdi.id", item.id), " · ", when(item.time * 1000));
    fill(text, h(".about", kind.about(item), origin), content(item));
    message.scrollTop = list.parentElement.scrollTop = 0;
    message.classList.toggle(
      "long",
      [likelyWords(item), ...Object.values(item.fields)].join("").length > LONG_TEXT,
    );
    if (!list.choices.length) picker.input.focus();
    if (message.getBoundingClientRect().top < 0) message.scrollIntoView();
  }

  // The search stays in every phase of the desk, so that typing never spills into the keys.
  function drawInstead({ phase, notice }) {
    list.begin([]);
    const next = h("button.primary", { onclick: singleClick(skip) }, "Next message", h("kbd", "S"));
    fill(
      text,
      notice
        ? h(".notice", { role: "alert" }, whatHappened(notice), next)
        : loading(phase === "saving" ? "Saving…" : "Taking back…"),
    );
  }

  function drawScreen(screen) {
    if (!isInUse) picker.input.blur();
    if (screen.item) drawItem(screen.item);
    else if (card.hidden) fill(text);
    else drawInstead(screen);
    const { length } = queue.skipped;
    const unskip =
      length > 0 && button("", () => queue.unskip(), `Show ${counted(length, "skipped message")}`);
    fill(
      idle,
      screen.phase === "idle" && kind.whenIdle(screen.others, unskip),
      screen.phase === "finding" && loading(kind.finding),
    );
  }

  function draw() {
    const { screen, done } = queue;
    if (screen.phase === "takingBack") takenBack = queue.write;
    fill(tally, `${number(queue.count)} labelled`, kind.tally?.());
    trail.hidden = !queue.write && !done.length;
    fill(last, !trail.hidden && trailOf(queue));
    card.hidden = ["finding", "idle"].includes(screen.phase);
    idle.hidden = !card.hidden;
    card.dataset.phase = screen.phase;
    if (card.hidden) finish();
    const now = screen.item ?? JSON.stringify([screen, card.hidden && queue.skipped.length]);
    if (now !== shown) drawScreen(screen);
    shown = now;
    drawButtons();
  }

  function onEscape({ target }) {
    target.blur();
    if (hasSets) return;
    isInUse = false;
    if (queue.screen.phase === "saved") skip();
  }

  function onKey(event) {
    const isChord = event.ctrlKey || event.metaKey || event.altKey;
    if (isChord || event.repeat || document.querySelector("dialog")) return;
    const key = keyOf(event);
    const choice = list.choiceOf(key);
    if (event.target === picker.input) {
      if (event.key === "Escape") onEscape(event);
      // The search keeps the focus while its label is saved, in case that is typed again.
      const hasOnlyKeptFocus = !isInUse && (queue.write || queue.screen.phase === "saved");
      if (!(hasOnlyKeptFocus && (choice || key === "/"))) return;
    }
    const isForControl = event.target.closest("a, summary, select, button:not(.choice)");
    const job =
      { s: skip, u: takeBack, "/": search }[key] ??
      (choice && (() => choose(choice.label))) ??
      (event.key === "Enter" && hasSets && !isForControl ? save : null);
    if (job) event.preventDefault();
    job?.();
  }

  fill(page.root, frame(page, kind.view, kind.purpose, tally, card, idle, trail), kind.below);
  addEventListener("keydown", onKey, { signal: page.signal });
  labels.addEventListener("change", () => list.follow(labels));
  // A button that the mouse left the focus on would take the Enter that is meant to save.
  const letGo = ({ detail, target }) => detail && hasSets && target.closest("button")?.blur();
  for (const part of [card, trail]) part.addEventListener("click", letGo);
  page.every(POLL_MS, () => queue.sync());
  await queue.open(page.signal, { draw, labels, isInUse: () => isInUse, onError: report });
}
