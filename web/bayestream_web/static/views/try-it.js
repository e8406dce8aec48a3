// Type a text, see the answer and its reasons, and correct it.

import { connection } from "../api.js";
import { fill, h, session } from "../dom.js";
import { isSameLabel, labelText, namesIn, percent, ranked, sentence } from "../format.js";
import { icon } from "../parts/icons.js";
import { myName } from "../parts/person.js";
import { addNames, labelPicker } from "../parts/picker.js";
import { bar, cardHead, chip, field, heading, labelName } from "../parts/pieces.js";
import { setEditor } from "../parts/set-editor.js";
import { busy, button, empty, toast } from "../parts/states.js";
import { reasons } from "./reasons.js";

const TYPING_MS = 150;
const MOST_SEARCHED = 200;
const NONE_PASSES = "None is likely enough.";
const REASONS = {
  not_ready: "The model needs examples of two labels.",
  no_known_words: "The model knows none of these words.",
  low_confidence: "Its best guess is under the threshold.",
};

function verdict({ label, labels, confidence, reason }) {
  if (reason) return h(".verdict", h("p.figure.quiet", "No answer"), h("p.quiet", REASONS[reason]));
  const note = !labels ? `${percent(confidence)} sure` : label == null && NONE_PASSES;
  return h(".verdict", h("p.figure", labelName(labelText(labels ?? label))), h("p.quiet", note));
}

/** The same for the same message in any tab, so that teaching it again changes one example. */
function idOf(message) {
  let hash = 0xcbf29ce484222325n; // FNV-1a, since crypto.subtle needs HTTPS.
  for (const byte of new TextEncoder().encode(JSON.stringify(message)))
    hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return `tried-${hash.toString(36)}`;
}

function outcome(page, label, message, before, after) {
  const share = (of) => percent(new Map(ranked(of.probabilities)).get(label));
  const best =
    after.confidence == null ? label : (after.labels ?? ranked(after.probabilities)[0][0]);
  if (isSameLabel(best, label)) {
    const was = share(before) === "–" ? "" : ` It went from ${share(before)} to ${share(after)}.`;
    return h("p.learned", icon("check"), h("span", "Learned as ", chip(label), ".", was));
  }
  const containing = Object.values(message)[0].slice(0, MOST_SEARCHED);
  return h(
    "p.learned.outvoted",
    icon("warning"),
    h(
      "span",
      ["Kept as ", chip(label), ", but the answer is still ", chip(best)],
      ", because earlier examples outvote it. If those are wrong, ",
      h(
        "a",
        { href: page.link("examples", { containing, label: namesIn(best)[0] }) },
        "relabel them",
      ),
      ".",
    ),
  );
}

export async function tryIt(page) {
  const [labels, settings] = await Promise.all([
    page.api.get("/labels"),
    page.api.get("/settings"),
  ]);
  const names = labels.map((each) => each.label);
  const key = `try ${page.model}`;
  const typed = new Map(session.get(key));
  let latest = null;
  let shown = null; // the message, and its answer

  const inputs = new Map([
    ...settings.fields.map((name) => [name, h("textarea", { rows: 2, dir: "auto" })]),
    ["text", h("textarea", { rows: 4, dir: "auto", placeholder: "Type or paste a message" })],
    ...settings.attributes.map((name) => [name, h("input")]),
  ]);
  for (const [name, input] of inputs) input.value = typed.get(name) ?? "";
  const filled = () =>
    [...inputs].map(([name, input]) => [name, input.value.trim()]).filter(([, value]) => value);

  const [result, lesson, why] = [
    h("div", { "aria-live": "polite" }),
    h("div", { role: "status", tabindex: -1 }),
    h("section.card"),
  ];
  const picker = labelPicker("Another label is right…", names, (label) =>
    busy(picker, () => teach(label)),
  );
  const editor = settings.multi_label ? setEditor(names) : null;
  const save = button(".primary", () => teach(editor.read()), "These labels are right");
  const correction = h(".stack", editor ? [editor, h(".actions", save)] : picker, lesson);

  function draw(failure) {
    const { message, answer } = shown ?? {};
    const explanation = answer && reasons(answer, message.text);
    fill(why, explanation).hidden = !explanation;
    correction.hidden = !answer;
    trial.classList.remove("outdated");
    if (failure)
      return fill(result, empty("warning", "No answer for this text", sentence(failure)));
    if (!answer)
      return fill(
        result,
        empty(
          "try",
          "The answer appears here",
          "It follows as you type. Nothing is kept unless you teach it.",
        ),
      );
    editor?.show(answer.labels);
    const row = ([label, share]) =>
      h(
        "li.odds",
        labelName(label),
        h("span.count", percent(share)),
        bar(share),
        editor
          ? !answer.labels.includes(label) && button(".plain.small", () => editor.add(label), "Add")
          : button(".plain.small", () => teach(label), "This is right"),
      );
    return fill(result, verdict(answer), h("ul.rows", ranked(answer.probabilities).map(row)));
  }

  async function ask() {
    const message = Object.fromEntries(filled());
    const hasText = ["text", ...settings.fields].some((name) => Object.hasOwn(message, name));
    const asked = (latest = hasText ? page.api.postBriefly("/explain", message) : null);
    const reply = await asked?.catch((error) => error);
    if (asked !== latest) return;
    shown = reply && !(reply instanceof Error) ? { message, answer: reply } : null;
    draw(reply?.message);
  }

  async function teach(label) {
    if (trial.classList.contains("outdated")) return;
    const { message, answer: before } = shown;
    const [by, id] = [await myName(), idOf(message)];
    // A label on a kept answer is a correction, which the model follows at once.
    await page.api.post("/predict", { ...message, id });
    // With no text at all, a subject beside an id would pass for a late label.
    const reply = await page.api.post("/examples", { text: "", ...message, id, label, by });
    if (reply.passed_over) throw new Error(`not learned: ${reply.passed_over.message}`);
    addNames(names, label);
    await ask();
    if (!shown || idOf(shown.message) !== id)
      return toast(`Kept the earlier text as ${labelText(label)}.`);
    fill(lesson, outcome(page, label, message, before, shown.answer));
    lesson.focus(); // The button that had the focus is gone.
  }

  let timer;
  function oninput() {
    session.set(key, filled());
    fill(lesson);
    trial.classList.add("outdated");
    latest = undefined;
    clearTimeout(timer);
    timer = setTimeout(ask, TYPING_MS);
  }

  const form = h(
    "section.card.stack",
    { oninput },
    [...inputs].map(([name, input]) => field(name === "text" ? "Message" : name, input)),
  );
  const trial = h(
    ".trial",
    form,
    h("section.card.answer", cardHead("Answer"), result, correction),
    why,
  );
  connection.addEventListener("back", ask, { signal: page.signal });
  draw();
  fill(
    page.root,
    heading("Try it", "See what the model makes of a text, and correct it if it is wrong."),
    trial,
  );
  inputs.get("text").focus();
  await ask();
}
