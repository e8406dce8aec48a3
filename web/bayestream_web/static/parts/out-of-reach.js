// What an erase or a deletion cannot remove.

import { h } from "../dom.js";
import { sentence } from "../format.js";

export const outOfReach = (notes) =>
  h(
    ".quiet",
    h("p", "Out of reach:"),
    h(
      "ul.bullets",
      notes.map((each) => h("li", sentence(each))),
    ),
  );
