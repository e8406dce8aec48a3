// The name of a new model. It goes into addresses and commands, so it has few kinds of character.

import { refusal } from "../api.js";
import { fill, h } from "../dom.js";
import { field } from "../parts/pieces.js";

const LONGEST = 64;
const EXAMPLE = "Such as Support tickets";
const NEEDS_LATIN = "write the name with the letters a to z, or with digits";

/** Without accents, and with a hyphen for spaces and signs. Empty if a letter would be lost. */
function usable(typed) {
  const plain = typed.normalize("NFKD").replace(/[\p{M}'’]/gu, "");
  const words = plain.match(/[\p{L}\p{N}_.-]+/gu) ?? [];
  const name = words.join(" ").replace(/[ -]* [ -]*/g, "-");
  return /^(?!\.\.?$)[\w.-]+$/.test(name) ? name.slice(0, LONGEST) : "";
}

export function modelName(first) {
  const hint = h("span", EXAMPLE);
  const input = h("input", { value: first, autocapitalize: "off", "aria-required": "true" });
  input.addEventListener("input", () => {
    const name = usable(input.value);
    fill(hint, name && name !== input.value.trim() ? `It will be called ${name}` : EXAMPLE);
  });
  return {
    input,
    field: field("Name", input, hint),
    chosen() {
      const name = usable(input.value);
      if (name) return name;
      const cause = input.value.trim() ? NEEDS_LATIN : "give the model a name";
      throw refusal(cause, input);
    },
  };
}
