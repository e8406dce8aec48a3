// What an erase or a deletion cannot remove.

import { h } from "../dom.js";
import { sentence } from "../format.js";
import { inPageWords } from "../wording.js";

export const outOfReach = (notes) =>
  h(
    ".quiet",
    h("p", "Out of reach:"),
    h(
      "ul.bullets",
      notes.map((each) => h("li", sentence(inPageWords(each)))),
    ),
  );
