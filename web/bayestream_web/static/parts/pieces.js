// Small things that several views show.

import { h } from "../dom.js";
import { ago, moment, ownWords } from "../format.js";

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

export const select = (attributes, options, chosen) =>
  h(
    "select",
    attributes,
    options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );

export const labelSelect = (attributes, names, chosen) =>
  select(attributes, [["", "Any label"], ...names.map((name) => [name, name])], chosen);

export const PART_NAMES = {
  quoted: "quoted history",
  greeting: "greeting",
  signature: "signature",
  notice: "notice",
};

/** The whole text in its own order, folded, if it has more than the sender's words. */
function rest({ text_parts = [] }) {
  const names = new Set(text_parts.map(({ kind }) => PART_NAMES[kind]).filter(Boolean));
  return (
    names.size > 0 &&
    h(
      "details.rest",
      h("summary", `With the ${new Intl.ListFormat("en-GB").format(names)}`),
      text_parts.map(({ kind, text }) =>
        h(kind === "own" ? "p" : "p.quiet", { dir: "auto" }, text),
      ),
    )
  );
}

/** A message with its fields and attributes. The sender's own words come first. */
export const content = ({ text, text_parts, fields, attributes }) =>
  h(
    ".content",
    Object.entries(fields).map(([name, value]) => [
      h("bdi.part", name),
      h("p", { dir: "auto" }, value),
    ]),
    text && h("p", { dir: "auto" }, ownWords({ text, text_parts })),
    rest({ text_parts }),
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
