// The desk that both of Review's queues use: one message at a time, a key press each.

import { fill, h } from "../dom.js";
import { counted, gist, isSameLabel, number, likelyWords } from "../format.js";
import { icon } from "../parts/icons.js";
import { knownName, nameField } from "../parts/person.js";
import { addNames, labelPicker } from "../parts/picker.js";
import { chip, content, heading, when } from "../parts/pieces.js";
import { action, button, keepsNoTexts, loading, report } from "../parts/states.js";
import { choiceList, singleClick } from "./choices.js";

const POLL_MS = 4000;
const LONG_TEXT = 240; // characters
const QUEUES = { review: "Waiting", suspects: "Suspects" };

function askWho(page, purpose) {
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
      heading("Review", purpose),
      control,
      h("button.primary", "Start reviewing"),
    ),
  );
  control.querySelector("input").focus();
}

export const labelledAs = ({ given, by }) => [chip(given), by && [" by ", h("bdi", by)]];

function whatHappened({ now, isTaken, unsaved, wasTakenBack }) {
  const change = isTaken
    ? "This message went to another reviewer while this tab was away."
    : !now
      ? "This message has been erased or forgotten."
      : now.is_waiting
        ? "This message has changed, and comes again as it is now."
        : now.given == null
          ? "This message has changed."
          : ["This message has been labelled ", labelledAs(now), " meanwhile."];
  return [
    unsaved != null && h("h2", "Your label ", chip(unsaved), " was not saved"),
    h("p", wasTakenBack && isTaken && "Your label is taken back. ", change),
  ];
}

/** The write that is under way, or else the latest label as it stands now. */
function trailOf({ write, done, last }, { isSlow }) {
  if (write) {
    const verb = write.isTakingBack || write.isRegretted ? "Taking back " : "Saving ";
    return isSlow
      ? h(
          "strong.waiting",
          verb,
          chip(write.label),
          "is not done yet, as the server is slow to answer.",
        )
      : [verb, chip(write.label), "…"];
  }
  const { label, by } = done.at(-1);
  if (last === undefined) return [chip(label), " on a message that has since been erased"];
  const isOverruled = last && (!isSameLabel(last.given, label) || last.by !== by);
  return [
    chip(label),
    isOverruled && (last.given == null ? ", now unlabelled:" : [", now ", labelledAs(last), ":"]),
    " ",
    last && h("bdi", gist(last)),
  ];
}

/** By its letter or, on a layout of another script, by its place. */
function keyOf({ key, code }) {
  if (/^[1-9a-z/]$/i.test(key)) return key.toLowerCase();
  const digit = code.match(/^Digit([1-9])$/)?.[1]; // On some layouts a digit needs Shift.
  return digit ?? (/^[!-~]$/.test(key) ? key : { KeyS: "s", KeyU: "u", Slash: "/" }[code]);
}

/** The labels' names come commonest first. With no result, the page has said what is lacking. */
export async function prepare(page, purpose) {
  if (!knownName()) return askWho(page, purpose);
  const [labels, settings] = await Promise.all([
    page.api.get("/labels"),
    page.api.get("/settings"),
  ]);
  const names = labels.sort((a, b) => b.documents - a.documents).map((each) => each.label);
  if (settings.keep_text) return { names, hasSets: settings.multi_label };
  fill(page.root, keepsNoTexts("Review", "it has none to review"));
}

export const frame = (page, view, purpose, tally, ...children) =>
  h(
    ".narrow.review",
    heading("Review", purpose, tally),
    h(
      "nav.segments",
      { "aria-label": "Queues" },
      Object.entries(QUEUES).map(([name, title]) =>
        h("a", { href: page.link(name), "aria-current": name === view && "page" }, title),
      ),
    ),
    children,
  );

/** `kind` says how this queue's messages are introduced, and which labels get a key or a tick. */
export async function desk(page, queue, { names, hasSets }, kind) {
  let shown;
  let takenBack = null;

  function choose(label, isTicked) {
    picker.input.blur();
    if (!hasSets) queue.label(label, knownName());
    else if (queue.screen.phase === "showing") list.tick(label, isTicked);
  }
  const save = () => list.ticked && queue.label([...list.ticked], knownName());
  const [skip, takeBack] = [() => queue.skip(), () => queue.takeBack()];

  const message = h(".message", {
    "aria-live": "polite",
    tabindex: 0,
    role: "group",
    "aria-label": "Message",
  });
  const list = choiceList(choose);
  const prompt = "Search the labels, or type a new one";
  const picker = labelPicker(prompt, names, (label) => choose(label, true), true);
  picker.append(h("kbd", "/"));
  const card = h(
    "section.card.desk",
    message,
    list,
    h(
      ".others",
      picker,
      h("button", { onclick: singleClick(skip) }, "Skip", h("kbd", "S")),
      hasSets && h("button.primary", { onclick: singleClick(save) }, "Save", h("kbd", "↵")),
    ),
  );
  const idle = h("section.card");
  const [tally, last] = [h("span.badge"), h("span.clipped", { role: "status" })];
  const trail = h(
    ".trail",
    last,
    h("button.plain", { onclick: singleClick(takeBack) }, icon("undo"), "Take back", h("kbd", "U")),
  );

  function drawItem(item) {
    // Who takes a set back usually wants to mend one of its labels.
    const own = queue.write ?? (takenBack?.id === item.id ? takenBack : null);
    list.show(kind.choicesFor(item), hasSets ? (own?.label ?? kind.tickedFor(item)) : null);
    takenBack = null;
    const origin = h("span.clipped", h("bdi.id", item.id), " · ", when(item.time * 1000));
    fill(message, h(".about", kind.about(item), origin), content(item)).scrollTop = 0;
    message.classList.toggle(
      "long",
      [likelyWords(item), ...Object.values(item.fields)].join("").length > LONG_TEXT,
    );
    if (!list.choices.length) picker.input.focus();
    if (message.getBoundingClientRect().top < 0) message.scrollIntoView();
  }

  // The search stays in every phase of the desk, so that typing never spills into the keys.
  function drawInstead({ phase, notice }) {
    list.show([]);
    const next = h("button.primary", { onclick: singleClick(skip) }, "Next message", h("kbd", "S"));
    fill(
      message,
      notice
        ? h(".notice", { role: "alert" }, whatHappened(notice), next)
        : loading(phase === "saving" ? "Saving…" : "Taking back…"),
    );
  }

  function draw() {
    const { screen, done } = queue;
    addNames(names, done.at(-1)?.label);
    if (queue.write?.isTakingBack) takenBack = queue.write;
    fill(tally, `${number(queue.count)} labelled`);
    trail.hidden = !queue.write && !done.length;
    fill(last, !trail.hidden && trailOf(queue, screen));
    card.hidden = ["finding", "idle"].includes(screen.phase);
    idle.hidden = !card.hidden;
    card.dataset.phase = screen.phase;
    const now = screen.item ?? JSON.stringify([screen, card.hidden && queue.skipped.length]);
    if (now === shown) return;
    shown = now;
    if (screen.item) drawItem(screen.item);
    else if (card.hidden) fill(message);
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

  function onKey(event) {
    const isChord = event.ctrlKey || event.metaKey || event.altKey;
    if (isChord || event.repeat || document.querySelector("dialog")) return;
    if (event.target.closest("input, textarea"))
      return void (event.key === "Escape" && event.target.blur());
    const key = keyOf(event);
    const choice = list.choices[key - 1];
    const isForControl = event.target.closest("a, summary, select, button:not(.choice)");
    const job =
      { s: skip, u: takeBack, "/": () => picker.input.focus() }[key] ??
      (choice && (() => choose(choice.label))) ??
      (event.key === "Enter" && hasSets && !isForControl ? save : null);
    if (job) event.preventDefault();
    job?.();
  }

  fill(page.root, frame(page, kind.view, kind.purpose, tally, card, idle, trail), kind.below);
  addEventListener("keydown", onKey, { signal: page.signal });
  // A button that the mouse left the focus on would take the Enter that is meant to save.
  const letGo = ({ detail, target }) => detail && hasSets && target.closest("button")?.blur();
  for (const part of [card, trail]) part.addEventListener("click", letGo);
  page.every(POLL_MS, () => queue.sync());
  await queue.open(page.signal, draw, report);
}
