// The rows of a preview, each of which can be left out.

import { fill, h } from "../dom.js";
import { number } from "../format.js";
import { table } from "./pieces.js";
import { scroller } from "./scroller.js";
import { button } from "./states.js";

export const ROWS_AT_ONCE = 100;

/** `rowsFrom(offset)` gives the next rows, as [id, ...cells]. `without` holds the unticked ids. */
export async function tickedRows({ heads, total, rowsFrom, without, onChange }) {
  const rows = table(".compact.ticked", [h("th", h("span.unseen", "Include")), ...heads], []);
  const [body, footer] = [rows.tBodies[0], h("div")];

  function row([id, ...cells]) {
    const onchange = ({ target }) => {
      without[target.checked ? "delete" : "add"](id);
      onChange();
    };
    const tick = {
      type: "checkbox",
      checked: !without.has(id),
      "aria-label": `Include ${id}`,
      onchange,
    };
    return h(
      "tr",
      h("td", h("input", tick)),
      cells.map((cell) => h("td", cell)),
    );
  }

  async function showMore() {
    body.append(...(await rowsFrom(body.rows.length)).map(row));
    const left = total - body.rows.length;
    fill(footer, left > 0 && button(".small", showMore, `Show more (${number(left)} left)`));
  }

  await showMore();
  const box = { tabindex: 0, role: "group", "aria-label": "Rows" };
  return scroller(h(".scrolled", box, rows, footer));
}
