// Search among many labels, by keyboard or by touch.

import { refusal } from "../api.js";
import { fill, h, randomId } from "../dom.js";
import { icon } from "./icons.js";

const MOST_SHOWN = 8;

const plain = (text) =>
  text
    .toLowerCase()
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "") // accents
    .replace(/[\s_-]+/g, " ")
    .trim();

const isSameName = (one, other) =>
  one?.toLowerCase().normalize() === other.toLowerCase().normalize();

/** The names that have every word of the query, those that start with it first. */
export function matching(names, query) {
  const wanted = plain(query);
  function rank(name) {
    if (name === query) return 0;
    if (isSameName(name, query)) return 1;
    if (plain(name) === wanted) return 2;
    return plain(name).startsWith(wanted) ? 3 : 4;
  }
  return names
    .filter((name) => wanted.split(" ").every((word) => plain(name).includes(word)))
    .sort((a, b) => rank(a) - rank(b));
}

/**
 * `labels` come from `knownLabels`. A label that is not among them is offered last, as a new one.
 *
 * Enter gives the label that was typed in full or, in a search, the best match. Otherwise it only
 * marks the first choice, so that a typo makes no label and a new name is not taken for another.
 */
export function labelPicker(prompt, labels, onPick, isSearch = false) {
  const id = randomId();
  let options = [];
  let marked = null; // what Enter would give
  let meant = null; // what the person has typed in full, or has marked

  const typed = () => input.value.trim();

  function draw() {
    const active = options.indexOf(marked);
    list.hidden = !options.length || document.activeElement !== input;
    input.ariaExpanded = String(!list.hidden);
    if (list.hidden || active < 0) input.removeAttribute("aria-activedescendant");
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
        !labels.names.includes(name) && h("span.badge", "New label"),
        h("bdi", name),
      ),
    );
    fill(list, rows).children[active]?.scrollIntoView({ block: "nearest" });
  }

  /** `kept` stays marked if it is still on offer. */
  function offer(kept = null) {
    const query = labels.currentName(typed());
    options = query ? matching(labels.names, query).slice(0, MOST_SHOWN) : [];
    const [best] = options;
    const isExact = isSameName(best, query);
    if (query && !isExact) options.push(query);
    if (options.includes(kept)) meant = kept;
    else meant = isExact ? best : null;
    marked = meant ?? (isSearch ? best : null);
    draw();
  }

  function clear() {
    input.value = "";
    offer();
  }

  function pick(name) {
    clear();
    onPick(name);
  }

  /** Before a save, so that what is typed is not left behind. It refuses to guess. */
  function finish() {
    if (!typed()) return;
    if (meant) return pick(meant);
    input.focus();
    throw refusal(`“${typed()}” is not added yet: choose it from the list, or clear it`);
  }

  function onkeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: !marked && 1 }[event.key];
    if (!options.length || event.isComposing) return;
    if (event.repeat && event.key === "Enter") return event.preventDefault();
    if (step) {
      marked = meant = options.at(Math.max(options.indexOf(marked) + step, -1) % options.length);
      draw();
    } else if (event.key === "Enter") pick(marked);
    else if (event.key === "Escape") clear();
    else return;
    event.preventDefault();
  }

  function onfocus() {
    draw();
    labels.refresh();
  }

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
    oninput: () => offer(),
    onfocus,
    onblur: draw,
    onkeydown,
  });
  labels.addEventListener("change", () => options.length && offer(meant));
  draw();
  return Object.assign(h(".picker.search", icon("search"), input, list), { input, clear, finish });
}
