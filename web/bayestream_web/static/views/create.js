// A new model, or more examples for one, from a file or typed in.

import { modelApi, request } from "../api.js";
import { fill, h, randomId, session } from "../dom.js";
import { counted } from "../format.js";
import { field, heading, select } from "../parts/pieces.js";
import { action, busy } from "../parts/states.js";
import { modelName } from "./model-name.js";
import { OFFERS, fileSource, typedSource } from "./sources.js";
import { replyButton, uploadNotice } from "./upload-notice.js";
import { uploadReport, withEarlierTries } from "./upload-report.js";

const PROGRESS_MS = 1000;
const MULTILINGUAL = "multilingual";
const SEVERAL_LABELS = "A text can have several labels, or none";
const LOST_REPLY = "Try again: what has arrived will not count twice";
const DECLINING = ["no", "stop"];

/** An upload keeps its key until it gets through, even across a reload. */
function attemptAt(...what) {
  const [about, last] = [JSON.stringify(what), session.get("upload")];
  const attempt = last?.about === about ? last : { about, key: randomId(), isRepeat: false };
  session.set("upload", { ...attempt, isRepeat: true });
  return {
    ...attempt,
    wasRefused: () => session.set("upload", attempt),
    gotThrough: () => session.set("upload", null),
  };
}

export async function create(root, models, existing) {
  const isAdding = Boolean(existing);
  const kinds = await request("GET", "v1/kinds");
  const name = modelName(models.length ? "" : "default");
  const kind = select(
    {},
    [...kinds.map((each) => [each, each]), [MULTILINGUAL, "semantic, in any language"]],
    "boosted",
  );
  const { multi_label } = isAdding ? await modelApi(existing).get("/settings") : {};
  const several = h("input", { type: "checkbox", checked: multi_label });
  const file = fileSource(isAdding, startOver);
  const sources = [file, typedSource(() => several.checked)];
  const verb = isAdding ? "Learn these" : "Make the model";
  const actions = h(".actions.end", h("button.primary", verb));
  const notice = uploadNotice(actions);
  const card = h("section.card");
  let source;
  let target = existing; // The model, once it is known to exist.
  let unconfirmedAnswers = []; // Those of a try that got no reply.

  function choose(chosen) {
    source = chosen;
    for (const each of sources) each.panel.hidden = each !== chosen;
    startOver();
  }

  function startOver() {
    notice.hush();
    notice.showFields(file.takeFields([]));
  }

  async function whileShowingProgress(api, upload) {
    let isUnderWay = true;
    notice.showProgress("Reading…");
    const timer = setInterval(async () => {
      const now = await api.get("").catch(() => null);
      if (now?.documents && isUnderWay)
        notice.showProgress(`The model has ${counted(now.documents, "example")} so far…`);
    }, PROGRESS_MS);
    try {
      return await upload;
    } finally {
      isUnderWay = false;
      clearInterval(timer);
    }
  }

  async function learn(model, answers) {
    const api = modelApi(model);
    const settings = !target && {
      [kind.value === MULTILINGUAL ? "encoder" : "kind"]: kind.value,
      multi_label: several.checked || null, // A model's download may say so itself.
      only_new: true,
    };
    const { key, isRepeat, ...attempt } = attemptAt(model, settings, source.identity());
    let report;
    try {
      const upload = source.learn(api, { ...settings, retry_key: key, answer: answers });
      report = await whileShowingProgress(api, upload);
    } catch (error) {
      if (error.code === "invalid_input") attempt.wasRefused();
      throw error;
    }
    if (isRepeat && !target) report = await withEarlierTries(api, report);
    attempt.gotThrough();
    return { report, isRepeat };
  }

  async function submit(answers) {
    let model;
    unconfirmedAnswers = [];
    try {
      model = target ?? name.chosen();
      const outcome = await learn(model, answers);
      const keepUnlabelled = () => tickAndSubmit(file.backlog, answers);
      target = model;
      ofNewModel.hidden = true;
      fill(card, uploadReport({ model, isAdding, keepUnlabelled, ...outcome }));
      scrollTo(0, 0);
      card.querySelector("a").focus();
    } catch (error) {
      if (!card.contains(form)) fill(card, form);
      notice.hush();
      if (!error.code) throw error;
      explain(error, model, answers);
    }
  }

  function tickAndSubmit(box, answers) {
    box.checked = true;
    return submit(answers);
  }

  function explain(error, model, answers) {
    const { problem = {}, question } = error;
    const choice = (text, job) => replyButton(() => busy(form, job), h("bdi", text));
    if (error.input) return notice.failAt(error.input, error.message);
    if (problem.code === "model_exists" && !target) {
      const link = h("a", { href: `#/new?model=${model}` }, `Or add examples to ${model}.`);
      return notice.failAt(name.input, error.message, " ", link);
    }
    if (error.code === "unreachable") {
      unconfirmedAnswers = answers;
      return notice.fail(`${error.message}. ${LOST_REPLY}`);
    }

    // While there are replies to pick from, only the fields that the question names are needed.
    const named = (question ? problem.question : problem)?.controls ?? [];
    const isFile = source === file;
    const fields = file.takeFields(named.filter((each) => isFile && each !== "encoding"));
    notice.showFields(fields);
    if (problem.encodings?.length)
      return notice.askForEncoding(problem, (encoding) => {
        file.useEncoding(encoding, problem.encodings);
        busy(form, () => submit(answers));
      });
    const boxes = { multi_label: !target && several, backlog: isFile && file.backlog };
    const offers = Object.entries(boxes)
      .filter(([option, box]) => box && !box.checked && problem.controls?.includes(option))
      .map(([option, box]) => choice(OFFERS[option], () => tickAndSubmit(box, [])));
    if (question) {
      const reply = (each) => choice(each, () => submit([...answers, each]));
      const text = problem.question?.page_message ?? question.text;
      return notice.ask(text, [offers, question.choices.map(reply)]);
    }
    const hasOwnEntry = fields.some((each) => each.querySelector("input, select").value);
    if (DECLINING.includes(answers.at(-1)) || (offers.length && !hasOwnEntry))
      return notice.ask(error.message, offers);
    notice.fail(error.message, offers);
  }

  const tab = (each, index) =>
    h(
      "label",
      h("input", { type: "radio", name: "source", checked: !index, onchange: () => choose(each) }),
      each.title,
    );
  const ofNewModel = h(
    ".stack",
    !isAdding && [
      h(
        ".row",
        name.field,
        field("Kind", kind, "Boosted suits most uses. Semantic needs fewer examples."),
      ),
      h("label.check", several, SEVERAL_LABELS),
    ],
  );
  const form = h(
    "form.stack",
    {
      onsubmit: action(() => submit(unconfirmedAnswers)),
      oninput: () => (unconfirmedAnswers = []),
    },
    ofNewModel,
    h(
      ".segments",
      { role: "radiogroup", "aria-label": "Where the examples come from" },
      sources.map(tab),
    ),
    sources.map((each) => each.panel),
    notice.element,
    actions,
  );
  choose(file);
  const title = isAdding
    ? `Add examples to ${existing}`
    : models.length
      ? "New model"
      : "Make your first model";
  fill(
    root,
    h(
      ".narrow",
      heading(
        title,
        "Show it texts, with their labels or without. It learns from each label that you give.",
      ),
      fill(card, form),
    ),
  );
}
