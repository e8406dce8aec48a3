// The labels that have a number key. With sets a key ticks its label, and does not give it.

import { fill, h } from "../dom.js";
import { singleClick } from "../double-click.js";
import { percent } from "../format.js";
import { icon } from "../parts/icons.js";
import { bar, labelName } from "../parts/pieces.js";

export const NUMBER_KEYS = 9;

export function choiceList(onChoice) {
  const list = h("ol.choices");
  let ownTicks = new Set(); // The person's, which stand even for a label that the model has lost.

  const isOut = ({ label, isGone }) => isGone && !ownTicks.has(label);

  function choiceOf(key) {
    const choice = list.choices[key - 1];
    return choice && !isOut(choice) ? choice : null;
  }

  function row({ label, share, verb, isGone }, index) {
    const tick = list.ticked && { role: "checkbox", "aria-checked": `${list.ticked.has(label)}` };
    const onclick = () => onChoice(label);
    return h(
      "button.choice",
      {
        ...tick,
        disabled: isOut({ label, isGone }),
        onclick: tick ? onclick : singleClick(onclick),
      },
      h("kbd", { class: index >= NUMBER_KEYS && "spare" }, index + 1),
      tick && h("span.box", icon("check")),
      verb && h("span.verb", verb),
      labelName(label),
      share != null && [bar(share), h("span.count", percent(share))],
    );
  }

  /** `ticked` is null for a model that takes one label. */
  function show(choices, ticked = null) {
    const focused = [...list.querySelectorAll("button")].indexOf(document.activeElement);
    const others = (ticked ?? []).filter((name) => !choices.some(({ label }) => label === name));
    list.choices = [...choices, ...others.map((label) => ({ label }))];
    list.ticked = ticked && new Set(ticked);
    const buttons = list.choices.map(row);
    fill(
      list,
      buttons.map((each) => h("li", each)),
    );
    buttons[focused]?.focus({ preventScroll: true });
  }

  /** For a new message. `own` is the set that the person had given it, if any. */
  function begin(choices, ticked = null, own = null) {
    ownTicks = new Set(own);
    show(choices, own ?? ticked);
  }

  function tick(label, isTicked = !list.ticked.has(label)) {
    list.ticked[isTicked ? "add" : "delete"](label);
    ownTicks.add(label);
    show(list.choices, [...list.ticked]);
    const place = list.choices.findIndex((each) => each.label === label);
    list.children[place].scrollIntoView({ block: "nearest" });
  }

  /** Renames labels, and puts out those that are gone. Each keeps its place, and so its key. */
  function follow({ currentName, isGone }) {
    const now = list.choices.map((each) => ({
      ...each,
      label: currentName(each.label),
      isGone: isGone(each.label) || undefined,
    }));
    if (JSON.stringify(now) === JSON.stringify(list.choices)) return;
    const stays = (name) => ownTicks.has(name) || !isGone(name);
    show(now, list.ticked && [...list.ticked].filter(stays).map(currentName));
  }

  return Object.assign(list, { begin, tick, follow, choiceOf, choices: [], ticked: null });
}
