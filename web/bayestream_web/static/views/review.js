// One message at a time, a key press each.

import { fill, h } from "../dom.js";
import { counted, gist, number, ownWords, percent, ranked } from "../format.js";
import { icon } from "../parts/icons.js";
import { knownName, nameField } from "../parts/person.js";
import { labelPicker } from "../parts/picker.js";
import { bar, chip, content, heading, labelName, when } from "../parts/pieces.js";
import { action, button, empty, keepsNoTexts, loading, report } from "../parts/states.js";
import { queueOf } from "./review-queue.js";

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

const arrival = (item) =>
  item.audit
    ? h(
        "span",
        h("span.badge.accent", "Spot check"),
        " Drawn at random: label it even if the model is right.",
      )
    : h(
        "span.badge",
        item.label ? `${percent(item.confidence)} sure when it arrived` : "The model had no guess",
      );

const labelledAs = ({ given, by }) => [chip(given), by && [" by ", h("bdi", by)]];

const about = (item) =>
  h(
    ".about",
    item.given == null ? arrival(item) : h("span.given", "Already labelled ", labelledAs(item)),
    h("span.clipped", h("bdi.id", item.id), " · ", when(item.time * 1000)),
  );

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

function nothingWaits(page, queue, others) {
  const { skipped } = queue;
  return empty(
    "check",
    others ? `${counted(others, "message")} with other reviewers` : "Nothing to review",
    others
      ? "Those that another tab leaves come here by themselves, within five minutes."
      : "A message comes here when it is predicted with an id. New ones appear by themselves.",
    skipped.length > 0 &&
      button("", () => queue.unskip(), `Show ${counted(skipped.length, "skipped message")}`),
    h("a.button", { href: page.link("try") }, "Try a text"),
  );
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
  const isOverruled = last && (last.given?.toLowerCase() !== label.toLowerCase() || last.by !== by);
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

/** The second click of a double click would land on the next message. */
const singleClick = (job) => (event) => event.detail > 1 || job();

export async function review(page) {
  if (!knownName()) return askWho(page);
  const [labels, settings] = await Promise.all([
    page.api.get("/labels"),
    page.api.get("/settings"),
  ]);
  if (!settings.keep_text) return fill(page.root, keepsNoTexts("Review", "it has none to review"));
  const names = labels.sort((a, b) => b.documents - a.documents).map((each) => each.label);
  const queue = queueOf(page.model);
  let shown;
  let choices = [];

  function give(label) {
    picker.input.blur();
    queue.label(label, knownName());
  }
  const [skip, takeBack] = [() => queue.skip(), () => queue.takeBack()];

  const message = h(".message", {
    "aria-live": "polite",
    tabindex: 0,
    role: "group",
    "aria-label": "Message",
  });
  const list = h("ol.choices");
  const picker = labelPicker(`Search ${counted(names.length, "label")}`, names, give, true);
  picker.append(h("kbd", "/"));
  const desk = h(
    "section.card.desk",
    message,
    list,
    h(".others", picker, h("button", { onclick: singleClick(skip) }, "Skip", h("kbd", "S"))),
  );
  const idle = h("section.card");
  const [tally, last] = [h("span.badge"), h("span.clipped", { role: "status" })];
  const trail = h(
    ".trail",
    last,
    h("button.plain", { onclick: singleClick(takeBack) }, icon("undo"), "Take back", h("kbd", "U")),
  );

  function drawItem(item) {
    const focused = [...list.querySelectorAll("button")].indexOf(document.activeElement);
    choices = choicesFor(item, names);
    fill(message, about(item), content(item)).scrollTop = 0;
    message.classList.toggle(
      "long",
      [ownWords(item), ...Object.values(item.fields)].join("").length > LONG_TEXT,
    );
    const buttons = choices.map(([label, share], index) =>
      h(
        "button.choice",
        { onclick: singleClick(() => give(label)) },
        h("kbd", index + 1),
        labelName(label),
        share != null && [bar(share), h("span.count", percent(share))],
      ),
    );
    fill(
      list,
      buttons.map((each) => h("li", each)),
    );
    buttons[focused]?.focus({ preventScroll: true });
    if (message.getBoundingClientRect().top < 0) message.scrollIntoView();
  }

  // The search stays in every phase of the desk, so that typing never spills into the keys.
  function drawInstead({ phase, notice }) {
    choices = [];
    fill(list);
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
    if (done.length && !names.includes(done.at(-1).label)) names.push(done.at(-1).label);
    fill(tally, `${number(queue.count)} labelled`);
    trail.hidden = !queue.write && !done.length;
    fill(last, !trail.hidden && trailOf(queue, screen));
    desk.hidden = ["finding", "idle"].includes(screen.phase);
    idle.hidden = !desk.hidden;
    desk.dataset.phase = screen.phase;
    const now = screen.item ?? JSON.stringify([screen, desk.hidden && queue.skipped.length]);
    if (now === shown) return;
    shown = now;
    if (screen.item) drawItem(screen.item);
    else if (desk.hidden) fill(message);
    else drawInstead(screen);
    fill(
      idle,
      screen.phase === "idle" && nothingWaits(page, queue, screen.others),
      screen.phase === "finding" && loading("Finding the least sure messages…"),
    );
  }

  function onKey(event) {
    const isChord = event.ctrlKey || event.metaKey || event.altKey;
    if (isChord || event.repeat || document.querySelector("dialog")) return;
    if (event.target.closest("input, textarea"))
      return void (event.key === "Escape" && event.target.blur());
    const key = keyOf(event);
    const choice = choices[key - 1];
    const job =
      { s: skip, u: takeBack, "/": () => picker.input.focus() }[key] ??
      (choice && (() => give(choice[0])));
    if (job) event.preventDefault();
    job?.();
  }

  fill(page.root, h(".narrow.review", heading("Review", ABOUT, tally), desk, idle, trail));
  addEventListener("keydown", onKey, { signal: page.signal });
  page.every(POLL_MS, () => queue.sync());
  await queue.open(page.signal, draw, report);
}
