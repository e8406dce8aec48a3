// Elements are built from nodes and strings, never from markup, so users' text stays text.

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function dress(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (value !== false && value != null)
      element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

function make(create, selector, rest) {
  const [tag, ...classes] = selector.split(".");
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  return dress(create(tag || "div"), { class: classes.join(" ") || null, ...attributes }, rest);
}

/** h("p.quiet", {title: "optional attributes"}, "children", ...) */
export const h = (selector, ...rest) => make((tag) => document.createElement(tag), selector, rest);

export const svg = (selector, ...rest) =>
  make((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), selector, rest);

export function fill(element, ...children) {
  element.replaceChildren(...present(children));
  return element;
}

export const randomId = () =>
  [...crypto.getRandomValues(new Uint32Array(2))].map((part) => part.toString(36)).join("");

/** What a tab keeps across a reload. */
export const session = {
  hasEnded: false,
  get: (key) => JSON.parse(sessionStorage.getItem(key)),
  set(key, value) {
    if (this.hasEnded) return;
    try {
      sessionStorage.setItem(key, JSON.stringify(value));
    } catch {
      sessionStorage.removeItem(key); // It is too large, and an older value would mislead.
    }
  },
  forget(prefix) {
    for (const key of Object.keys(sessionStorage))
      if (key.startsWith(prefix)) sessionStorage.removeItem(key);
  },
  /** Only these values reach the next load of the page. */
  end(kept) {
    sessionStorage.clear();
    for (const [key, value] of Object.entries(kept)) this.set(key, value);
    this.hasEnded = true;
  },
};
