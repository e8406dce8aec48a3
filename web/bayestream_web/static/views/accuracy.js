// The Overview's one accuracy, and how it went over time.

import { h } from "../dom.js";
import { moment, percent } from "../format.js";
import { chart, legend } from "../parts/chart.js";
import { basisOf, isUpperBound, MEASURES, range, valueOf } from "../parts/estimate.js";
import { cardHead, when } from "../parts/pieces.js";

const NEAR = 0.05; // of the headline; a trend that is further from it tells another story

export const spotChecks = (page) =>
  h("a.button.small", { href: page.link("review") }, "Do spot checks");

export function headline(page, estimate, canReview) {
  const { accuracy, interval, measure, time } = estimate;
  return [
    h("dl", h("dt", MEASURES[measure]), h("dd.figure", valueOf(estimate))),
    h(
      ".basis",
      h("p", basisOf(estimate)),
      h(
        "p.note",
        interval && `Likely ${range(interval)}. `,
        accuracy != null && time && ["As of ", when(time), ". "],
        isUpperBound(estimate) && canReview && "Spot checks in Review give the true figure.",
      ),
    ),
    isUpperBound(estimate) && canReview && spotChecks(page),
  ];
}

/** Hard cases, or labels from before a new threshold, would contradict the headline. */
const hasFittingTrend = ({ problems, quality: { estimate, recent_accuracy, timeline } }) =>
  timeline.at(-1).is_upper_bound ||
  (estimate.accuracy != null && Math.abs(recent_accuracy - estimate.accuracy) <= NEAR) ||
  problems.some(({ code }) => code === "accuracy_fell");

/** What `trend` draws. With no points, there is no card. */
export function trendOf(status) {
  const { estimate, timeline } = status.quality;
  const known = timeline.filter(
    (point) => point.accuracy != null && (point.time || point.is_upper_bound),
  );
  // Late labels that agree with a fair headline are no hard cases.
  const areLateFair = estimate.basis !== "chosen" && known.at(-1)?.chosen;
  const shown = known.length && hasFittingTrend(status) ? known : [];
  return {
    name: MEASURES[estimate.measure],
    points: shown.map((point) => ({ ...point, isHard: point.chosen && !areLateFair })),
  };
}

function ends(points) {
  if (points[0].is_upper_bound) return ["Earlier answers", "Recent answers"];
  const [first, last] = [points[0], points.at(-1)].map((point) => moment(point.time));
  return first === last ? ["Earlier labels", last] : [first, last];
}

const told = ({ accuracy, interval, is_upper_bound }) =>
  is_upper_bound ? `at most ${percent(accuracy)}` : `${percent(accuracy)} (${range(interval)})`;

export function trend({ name, points: known }) {
  const isBound = known[0].is_upper_bound;
  const points = (known.length > 1 ? known : [known[0], known[0]]).map((point, index, all) => ({
    ...point,
    x: index / (all.length - 1),
  }));
  const lines = points.slice(1).map((point, index) => ({
    kind: point.isHard ? "chosen" : "main",
    points: [points[index], point].map((each) => [each.x, each.accuracy]),
  }));
  return [
    isBound
      ? cardHead(
          "Answers that nobody corrected, over time",
          "Each point is an upper bound, from 100 answers or more.",
        )
      : cardHead(
          `${name}, over time`,
          "Each point is up to 100 labels, checked before the model learned them.",
          legend(
            ["main", name],
            known.some((point) => point.isHard) && ["chosen", "On hard cases"],
            ["band", "Likely range"],
          ),
        ),
    chart({
      description: `${name} went from ${told(points[0])} to ${told(points.at(-1))}.`,
      lines,
      band: isBound ? [] : points.map((point) => [point.x, ...point.interval]),
      spots: points.map((point) => ({
        x: point.x,
        share: point.accuracy,
        text: [told(point), point.time && ` · ${moment(point.time)}`],
      })),
      across: ends(points),
    }),
  ];
}
