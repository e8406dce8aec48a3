// Small things that several views show.

import { h } from "../dom.js";
import { ago, moment } from "../format.js";

export const heading = (title, about, ...actions) =>
  h(
    "header.heading",
    h("div", h("h1", { tabindex: -1 }, title), h("p", about)),
    h(".actions", actions),
  );

export const cardHead = (title, about, ...actions) =>
  h(".card-head", h("div", h("h2", title), about && h("p", about)), h(".actions", actions));

export const field = (name, control, hint) =>
  h("label.field", h("span", name), control, hint && h("small", hint));

export const figure = (name, value, note) =>
  h("div", h("dt", name), h("dd.figure", value), note && h("dd.quiet", note));

export const chip = (label) =>
  Array.isArray(label)
    ? h("span.set", label.length ? label.map(chip) : h("span.chip.none", "no labels"))
    : h("bdi.chip", { title: label }, label);

/** A long label such as card_payment_fee breaks after an underscore. */
export const labelName = (label) =>
  h(
    "bdi",
    label.split(/(?<=_)/).map((piece, index) => [index > 0 && h("wbr"), piece]),
  );

export const bar = (share) => h("span.bar", { "--share": share });

export const when = (time) => h("time", { title: moment(time) }, ago(time));

/** A choice that is not among the options is added, or the first option would take its place. */
export function select(attributes, options, chosen) {
  const isMissing = chosen && !options.some(([value]) => value === chosen);
  const option = ([value, text]) => h("option", { value, selected: value === chosen }, text);
  return h("select", attributes, options.map(option), isMissing && option([chosen, chosen]));
}

export const labelSelect = (attributes, names, chosen) =>
  select(attributes, [["", "Any label"], ...names.map((name) => [name, name])], chosen);

export const PART_NAMES = {
  quoted: "quoted history",
  greeting: "greeting",
  signature: "signature",
  notice: "notice",
};

const paragraph = ({ kind, text }) => h(kind === "own" ? "p" : "p.quiet", { dir: "auto" }, text);

const folded = (summary, ...inside) => h("details.rest", h("summary", summary), inside);

const letters = (text) => text.replace(/\s/g, "");

/** All that may be the request is in view. The whole text, and any markup, are a click away. */
function body(text, parts) {
  if (parts.length === 0) return text && paragraph({ kind: "own", text });
  const others = parts.filter((part) => !part.may_be_request);
  const names = new Set(others.map(({ kind }) => PART_NAMES[kind]));
  const hasMarkup = letters(parts.map((part) => part.text).join("")) !== letters(text);
  return [
    parts.filter((part) => part.may_be_request).map(paragraph),
    names.size > 0 &&
      folded(`With the ${new Intl.ListFormat("en-GB").format(names)}`, parts.map(paragraph)),
    hasMarkup && folded("As it came", paragraph({ text })),
  ];
}

/** A message with its fields and attributes. */
export const content = ({ text, text_parts = [], fields, attributes }) =>
  h(
    ".content",
    Object.entries(fields).map(([name, value]) => [
      h("bdi.part", name),
      h("p", { dir: "auto" }, value),
    ]),
    body(text, text_parts),
    Object.entries(attributes).map(([name, values]) =>
      h("bdi.badge", `${name}: ${values.join(", ")}`),
    ),
  );

export const table = (selector, heads, rows) =>
  h(
    `table${selector}`,
    h(
      "thead",
      h(
        "tr",
        heads.map((head) => (head instanceof Node ? head : h("th", head))),
      ),
    ),
    h("tbody", rows),
  );
