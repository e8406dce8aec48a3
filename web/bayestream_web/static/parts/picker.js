// Search among many labels, by keyboard or by touch.

import { fill, h, randomId } from "../dom.js";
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

/** `names` may grow. A label that is not among them is offered last, as a new one. */
export function labelPicker(prompt, names, onPick) {
  const id = randomId();
  let options = [];
  let active = 0;

  function draw() {
    list.hidden = !options.length;
    input.ariaExpanded = String(!list.hidden);
    if (list.hidden) input.removeAttribute("aria-activedescendant");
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
    if (query && !names.includes(query)) options.push(query);
    active = 0;
    draw();
  }

  function pick(name) {
    input.value = "";
    offer("");
    onPick(name);
  }

  function onkeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!options.length || event.isComposing) return;
    if (step) {
      active = (active + step + options.length) % options.length;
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
