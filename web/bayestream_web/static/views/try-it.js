// Type a text, see the answer and its reasons, and correct it.

import { connection, refusal, untilSaved } from "../api.js";
import { fill, h, session } from "../dom.js";
import { counted, isSameLabel, labelText, namesIn, percent, ranked, sentence } from "../format.js";
import { formDialog } from "../parts/dialog.js";
import { icon } from "../parts/icons.js";
import { knownLabels } from "../parts/known-labels.js";
import { myName } from "../parts/person.js";
import { labelPicker } from "../parts/picker.js";
import { bar, cardHead, chip, field, heading, labelName } from "../parts/pieces.js";
import { setEditor } from "../parts/set-editor.js";
import { busySaving, button, empty, frozen, toast } from "../parts/states.js";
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

function whatWasDone({ ids, is_relabel }, label, verb) {
  if (!is_relabel) return [`${verb} as `, chip(label)];
  const examples = ids.length > 1 ? counted(ids.length, "example") : "example";
  return [`Relabelled the ${examples} with this text as `, chip(label)];
}

function outcome(page, { label, message, report }, before, after) {
  const share = (of) => percent(new Map(ranked(of.probabilities)).get(label));
  const best =
    after.confidence == null ? label : (after.labels ?? ranked(after.probabilities)[0][0]);
  if (isSameLabel(best, label)) {
    const was = share(before) === "–" ? "" : ` It went from ${share(before)} to ${share(after)}.`;
    const done = whatWasDone(report, label, "Learned");
    return h("p.learned", icon("check"), h("span", done, ".", was));
  }
  const containing = Object.values(message)[0].slice(0, MOST_SEARCHED);
  return h(
    "p.learned.outvoted",
    icon("warning"),
    h(
      "span",
      [whatWasDone(report, label, "Kept"), ", but the answer is still ", chip(best)],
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
  const labels = await knownLabels(page);
  const { settings } = labels;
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
  const picker = labelPicker("Another label is right…", labels, teach);
  const editor = labels.hasSets ? setEditor(labels) : null;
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

  async function correct({ message, answer: before }, label, yes) {
    const given = { message, label, by: await myName(), yes };
    const send = () => untilSaved(() => page.api.post("/correct", given));
    const report = await frozen(editor ? [editor, result] : [], send);
    await ask();
    if (JSON.stringify(shown?.message) !== JSON.stringify(message))
      return toast(`Kept the earlier text as ${labelText(label)}.`);
    fill(lesson, outcome(page, { label, message, report }, before, shown.answer));
    lesson.focus(); // The button that had the focus is gone.
  }

  function teach(label) {
    return busySaving(correction, () => askAndCorrect(label));
  }

  async function askAndCorrect(label) {
    if (trial.classList.contains("outdated"))
      throw refusal("not saved: the text has changed, so wait for its answer");
    const tried = shown;
    try {
      await correct(tried, label, false);
    } catch (error) {
      if (error.problem?.code !== "several_copies") throw error;
      formDialog(
        { title: "Relabel them all?", verb: "Relabel", job: () => correct(tried, label, true) },
        h("p", sentence(error.message), " Each would get ", chip(label), "."),
      );
    }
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
