// Search among many labels, by keyboard or by touch.

import { fill, h, randomId } from "../dom.js";
import { namesIn } from "../format.js";
import { icon } from "./icons.js";

const MOST_SHOWN = 8;

const plain = (text) =>
  text
    .toLowerCase()
    .replace(/[\s_-]+/g, " ")
    .trim();

/** The names that have every word of the query, those that start with it first. */
export function matching(names, query) {
  const wanted = plain(query);
  const rank = (name) =>
    name === query ? 0 : plain(name) === wanted ? 1 : plain(name).startsWith(wanted) ? 2 : 3;
  return names
    .filter((name) => wanted.split(" ").every((word) => plain(name).includes(word)))
    .sort((a, b) => rank(a) - rank(b));
}

export const addNames = (names, label) =>
  names.push(...namesIn(label).filter((name) => !names.includes(name)));

/**
 * `names` may grow. A label that is not among them is offered last, as a new one.
 *
 * Enter gives the label that was typed in full or, in a search, the best match. Otherwise it only
 * marks the first choice, so that a typo makes no label and a new name is not taken for another.
 */
export function labelPicker(prompt, names, onPick, isSearch = false) {
  const id = randomId();
  let options = [];
  let active = -1;

  function draw() {
    list.hidden = !options.length;
    input.ariaExpanded = String(!list.hidden);
    if (active < 0) input.removeAttribute("aria-activedescendant");
    else input.setAttribute("aria-activedescendant", `${id}-${active}`);
    const rows = options.map((name, index) =>
      h(
        "li",
        {
          id: `${id}-${index}`,
          role: "option",
          "aria-selected": String(index === active),
          onclick: () => pick(name),
        },
        !names.includes(name) && h("span.badge", "New label"),
        h("bdi", name),
      ),
    );
    fill(list, rows).children[active]?.scrollIntoView({ block: "nearest" });
  }

  function offer(query) {
    options = query ? matching(names, query).slice(0, MOST_SHOWN) : [];
    const isExact = options[0]?.toLowerCase() === query.toLowerCase();
    active = isExact || (isSearch && options.length) ? 0 : -1;
    if (query && !isExact) options.push(query);
    draw();
  }

  function pick(name) {
    input.value = "";
    offer("");
    onPick(name);
  }

  function onkeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: active < 0 && 1 }[event.key];
    if (!options.length || event.isComposing || (event.repeat && event.key === "Enter")) return;
    if (step) {
      active = (Math.max(active + step, -1) + options.length) % options.length;
      draw();
    } else if (event.key === "Enter") pick(options[active]);
    else if (event.key === "Escape") {
      input.value = "";
      offer("");
    } else return;
    event.preventDefault();
  }

  const search = () => offer(input.value.trim());
  const list = h("ul", {
    id,
    role: "listbox",
    "aria-label": "Labels",
    onmousedown: (event) => event.preventDefault(),
  });
  const input = h("input", {
    role: "combobox",
    placeholder: prompt,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
    "aria-label": prompt,
    "aria-controls": id,
    "aria-autocomplete": "list",
    oninput: search,
    onfocus: search,
    onblur: () => offer(""),
    onkeydown,
  });
  draw();
  return Object.assign(h(".picker.search", icon("search"), input, list), { input });
}
