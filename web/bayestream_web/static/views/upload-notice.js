// What an upload says before it is done: its progress, a question or an error, always in view.

import { fill, h } from "../dom.js";
import { singleClick } from "../double-click.js";
import { sentence } from "../format.js";
import { loading, problem } from "../parts/states.js";

const WHICH_ENCODING = "Which of these shows your text as it should be?";
const NO_ENCODING_FITS = "If none does, save the file again as UTF-8.";
const ENCODINGS_IN_VIEW = 3;

const highlighted = (text) =>
  text.split(/([^\0-\x7f]+)/).map((piece, index) => (index % 2 ? h("mark", piece) : piece));

export const replyButton = (job, ...content) =>
  h("button", { type: "button", onclick: singleClick(job) }, content);

/** `actions` are the form's last row, which is kept in view too if there is room. */
export function uploadNotice(actions) {
  const [asking, fields, error] = [h("div"), h(".row.options"), problem()];
  const element = h(".stack.upload-notice", error, asking, fields);

  function bringIntoView(place, focus) {
    for (const each of [element.contains(place) && actions, place].filter(Boolean))
      each.scrollIntoView({ block: "nearest" });
    focus?.focus({ preventScroll: true });
  }

  /** The fields stay, since the person may be in one of them. */
  function hush() {
    fill(asking);
    element.prepend(fill(error));
    for (const each of element.closest("form").querySelectorAll("[aria-invalid]"))
      each.ariaInvalid = null;
  }

  function blame(input) {
    if (input) input.ariaInvalid = "true";
    return input;
  }

  function ask(text, ...content) {
    hush();
    const words = h("p", { tabindex: -1 }, sentence(text));
    fill(asking, h(".question", words, content));
    bringIntoView(element, words); // Not a reply, which a key that is still held would give.
  }

  return {
    element,
    hush,
    showFields: (taken) => fill(fields, taken),

    showProgress(text) {
      const isFirst = !asking.querySelector(".loading");
      hush();
      fill(asking, loading(text));
      if (isFirst) bringIntoView(element);
    },

    ask: (text, buttons) => ask(text, h(".actions", buttons)),

    askForEncoding({ file, line, encodings }, onChoice) {
      const choices = encodings.map(({ encoding, name, preview }) =>
        replyButton(
          () => onChoice(encoding),
          h("small", name),
          h("bdi", highlighted(preview.join(" | "))),
        ),
      );
      const others = choices.splice(ENCODINGS_IN_VIEW);
      ask(
        `${file} is not saved as UTF-8${line ? ` (line ${line})` : ""}. ${WHICH_ENCODING}`,
        h(".encodings", choices),
        others.length > 0 && h("details", h("summary", "Other encodings"), h(".encodings", others)),
        h("small", NO_ENCODING_FITS),
      );
    },

    /** Above the fields that can mend it. */
    fail(text, buttons = []) {
      hush();
      fill(error, sentence(text));
      fill(asking, buttons.length > 0 && h(".actions", buttons));
      const inputs = [...fields.querySelectorAll("input, select")];
      bringIntoView(element, blame(inputs.find((each) => each.value)) ?? inputs[0]);
    },

    /** Below the row of one input. */
    failAt(input, text, ...more) {
      hush();
      input.closest(".row, .drop, .typed").after(fill(error, sentence(text), more));
      bringIntoView(error);
      bringIntoView(input, blame(input));
    },
  };
}
