// A set of labels, to which one can be added by name, or from which one can be taken.

import { fill, h } from "../dom.js";
import { icon } from "./icons.js";
import { labelPicker } from "./picker.js";
import { chip } from "./pieces.js";

/** `read` gives the set that is on screen, and `show` puts another there. */
export function setEditor(known, first = []) {
  let labels;
  const chosen = h(".chips", { role: "group", "aria-label": "Chosen labels" });
  const add = (name) => edit([...labels, name]);
  const picker = labelPicker("Add a label…", known, add);

  function edit(changed) {
    show(changed);
    chosen.dataset.unsaved = "";
  }

  function remove(name) {
    edit(labels.filter((each) => each !== name));
    picker.input.focus();
  }

  function read() {
    picker.finish();
    return labels;
  }

  function show(given) {
    labels = [...new Set(given)];
    delete chosen.dataset.unsaved;
    const removable = (name) =>
      h(
        "button.small.removable",
        { type: "button", "aria-label": `Remove ${name}`, onclick: () => remove(name) },
        h("bdi.clipped", name),
        icon("close"),
      );
    fill(chosen, labels.length ? labels.map(removable) : chip([]));
  }

  // Or Enter in the empty search would submit the form around it, with a set half made.
  picker.input.addEventListener(
    "keydown",
    (event) => event.key === "Enter" && event.preventDefault(),
  );
  show(first);
  return Object.assign(h(".stack.tight", chosen, picker), { read, show, add, input: picker.input });
}
