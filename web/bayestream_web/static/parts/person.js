// Each label records who gave it. Without a named token, that is this browser's own word.

import { caller } from "../caller.js";
import { h } from "../dom.js";
import { formDialog } from "./dialog.js";
import { field } from "./pieces.js";

export const knownName = () => caller.name ?? localStorage.getItem("name");

/** Under which the tab keeps this person's work on a model. */
export const ownKey = (model, what) => `${model}/${what}/${knownName()}`;

// The name is the browser's, so another tab may change it.
addEventListener("storage", ({ key }) => key === "name" && dispatchEvent(new Event("named")));

export function nameField() {
  const input = h("input", {
    value: knownName(),
    required: true,
    pattern: ".*\\S.*",
    maxlength: 60,
    autocomplete: "name",
    autofocus: true,
  });
  const save = () => {
    localStorage.setItem("name", input.value.trim());
    dispatchEvent(new Event("named"));
  };
  return [field("Your name", input, "It is recorded with each label that you give."), save];
}

export function askName() {
  const [control, job] = nameField();
  const dialog = formDialog({ title: "Who is labelling?", verb: "Continue", job }, control);
  return new Promise((resolve) => dialog.addEventListener("close", resolve));
}

/** Abandons the action if the person gives none. */
export async function myName() {
  if (!knownName()) await askName();
  if (!knownName()) throw new DOMException("no name was given", "AbortError");
  return knownName();
}
