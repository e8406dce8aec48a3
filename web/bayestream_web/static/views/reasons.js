// The words that decided an answer.

import { fill, h } from "../dom.js";
import { likelyWords, ranked } from "../format.js";
import { bar, cardHead, PART_NAMES, select } from "../parts/pieces.js";

const MOST_FEATURES = 8;
const MOST_MARKED = 2000; // characters

/** Each feature's lead for the best label over any second, the strongest first. */
function leads(answer, best, second) {
  return answer.evidence
    .map(({ contribution, ...each }) => ({
      ...each,
      lead: contribution[best] - (second == null ? 0 : contribution[second]),
    }))
    .filter((each) => each.lead)
    .sort((a, b) => Math.abs(b.lead) - Math.abs(a.lead));
}

function marked(text, features) {
  const words = features.filter((each) => each.type === "word");
  const byWord = new Map(words.toReversed().map((each) => [each.feature.toLowerCase(), each.lead]));
  const pieces = new Intl.Segmenter(undefined, { granularity: "word" }).segment(
    text.slice(0, MOST_MARKED),
  );
  const mark = ({ segment }) => {
    const lead = byWord.get(segment.toLowerCase());
    return lead
      ? h(
          lead > 0 ? "mark.for" : "mark.against",
          { "--weight": Math.abs(lead / words[0].lead) },
          segment,
        )
      : segment;
  };
  return h("p.marked", { dir: "auto" }, [...pieces].map(mark), text.length > MOST_MARKED && "…");
}

function nameOf({ type, feature }) {
  if (type === "corrected") return "this very text was corrected";
  if (type === "pair")
    return feature
      .replace(/^<start> (.*)/, "starts with $1")
      .replace(/(.*) <end>$/, "ends with $1");
  return feature === `<${type}>` ? `the text's ${type}` : feature;
}

function weighed(answer, text, best, second) {
  const features = leads(answer, best, second);
  if (!features.length) return null;
  const row = (each) =>
    h(
      each.lead > 0 ? "li.for" : "li.against",
      h(
        "span.clipped",
        h("bdi", nameOf(each)),
        each.part !== "own" && h("small", ` in the ${PART_NAMES[each.part]}`),
      ),
      h(".balance", bar(Math.abs(each.lead / features[0].lead))),
      h("span.count", `${each.lead > 0 ? "+" : "−"}${Math.abs(each.lead).toFixed(2)}`),
    );
  return [
    h(
      ".legend",
      h("span", h("i.for"), "For ", h("bdi", best)),
      h("span", h("i.against"), second == null ? "Against it" : ["For ", h("bdi", second)]),
    ),
    text && marked(likelyWords({ ...answer, text }), features),
    h("ul.evidence", features.slice(0, MOST_FEATURES).map(row)),
  ];
}

/** In a set each label stands alone, so a person chooses the one to explain. */
export function reasons(answer, text) {
  if (answer.confidence == null) return null;
  const names = ranked(answer.labels ? answer.probabilities : answer.scores).map(([name]) => name);
  const first = weighed(answer, text, ...names.slice(0, answer.labels ? 1 : 2));
  const shown = h("div", first);
  const onchange = ({ target }) => fill(shown, weighed(answer, text, target.value));
  const options = names.map((name) => [name, name]);
  const chooser = answer.labels && select({ "aria-label": "Label to explain", onchange }, options);
  return first && [cardHead("The words that decided", null, chooser), shown];
}
