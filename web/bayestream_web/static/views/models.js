// All of a token's models, the troubled first.

import { queryOf, request } from "../api.js";
import { fill, h } from "../dom.js";
import { counted, duration, number, sentence } from "../format.js";
import { MEASURES, basisOf, valueOf } from "../parts/estimate.js";
import { icon } from "../parts/icons.js";
import { heading, when } from "../parts/pieces.js";
import { empty } from "../parts/states.js";

const AT_ONCE = 50;
const PROBLEMS_SHOWN = 2;

/** Part of a name, or a pattern with `*`, as the command takes them. */
function matches(name, search) {
  if (!search.includes("*")) return name.includes(search);
  const [first, ...pieces] = search.split("*");
  const last = pieces.pop();
  let place = first.length;
  for (const piece of pieces) {
    const found = name.indexOf(piece, place);
    if (found < 0) return false;
    place = found + piece.length;
  }
  return name.startsWith(first) && name.slice(place).endsWith(last);
}

function queueOf(queue) {
  if (!queue) return h("div");
  const waiting = queue.backlog + queue.pending;
  return h(
    "div",
    h("p", waiting ? `${number(waiting)} waiting` : "Nothing waiting"),
    waiting > 0 && h("p.quiet", `for up to ${duration(queue.oldest_waiting_seconds)}`),
    queue.dead_letters > 0 && h("p.quiet", counted(queue.dead_letters, "dead letter")),
  );
}

function accuracyOf(estimate) {
  if (!estimate) return h("div");
  const isKnown = estimate.accuracy != null;
  const basis = estimate.is_seeded
    ? "uploaded rows"
    : estimate.basis === "chosen" && "chosen labels";
  return h(
    "div",
    { title: basisOf(estimate) },
    h("p", `${MEASURES[estimate.measure]}: ${valueOf(estimate).toLowerCase()}`),
    isKnown && h("p.quiet", basis && `on ${basis}, `, estimate.time && when(estimate.time)),
  );
}

function row({ model, kind, labels, documents, queue, estimate, problems }) {
  const more = problems.length - PROBLEMS_SHOWN;
  return h(
    "li.listed",
    h(
      "div",
      h("a", { href: `#/${model}/overview` }, model),
      kind &&
        h("p.quiet", `${kind}, ${counted(labels, "label")}, ${counted(documents, "example")}`),
    ),
    queueOf(queue),
    accuracyOf(estimate),
    problems
      .slice(0, PROBLEMS_SHOWN)
      .map((each) => h("p.trouble", icon("warning"), h("span", sentence(each.page_message)))),
    more > 0 && h("p.trouble", `And ${counted(more, "more problem")}.`),
  );
}

export async function allModels(root, search, signal) {
  const models = await request("GET", "v1/models", { signal });
  const list = h("section.card.stack");
  const count = h("p.quiet", { role: "status" });

  function draw(most) {
    const wanted = input.value.trim().toLowerCase();
    const found = models.filter(({ model }) => matches(model.toLowerCase(), wanted));
    const showMore = () => {
      draw(most + AT_ONCE);
      list.querySelectorAll("li a")[most].focus();
    };
    fill(count, wanted && `${counted(found.length, "model")} found.`);
    fill(
      list,
      found.length
        ? h("ul.rows", found.slice(0, most).map(row))
        : empty("search", "No such model", "Search for part of a name, or a pattern like shop-*."),
      found.length > most &&
        h(".actions.end", h("button.small", { onclick: showMore }, "Show more")),
    );
  }

  const input = h("input", {
    type: "search",
    value: search,
    placeholder: "Search by name",
    "aria-label": "Search the models",
    oninput() {
      history.replaceState(history.state, "", `#/models${queryOf({ search: input.value })}`);
      draw(AT_ONCE);
    },
  });
  const troubled = models.filter((each) => each.problems.length).length;
  const about = troubled
    ? `Those with problems come first: ${number(troubled)}`
    : "None has a problem";
  draw(AT_ONCE);
  fill(
    root,
    heading("Models", `${counted(models.length, "model")}. ${about}.`),
    h(".stack", h(".search", { role: "search" }, icon("search"), input), count, list),
  );
}
