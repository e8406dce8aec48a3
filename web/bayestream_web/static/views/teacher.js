// The Overview's cards about machines that label: what they are sent, and how good they are.

import { h } from "../dom.js";
import { counted, moment, number, percent } from "../format.js";
import { chart } from "../parts/chart.js";
import { cardHead, figure } from "../parts/pieces.js";

function sharesSent(timeline) {
  const known = timeline.filter((point) => point.messages);
  if (known.length < 2) return null;
  const spots = known.map(({ time, messages, sent }, index) => ({
    x: index / (known.length - 1),
    share: Math.min(sent / messages, 1),
    text: `${number(sent)} of ${counted(messages, "message")} · ${moment(time)}`,
  }));
  const [first, last] = [known[0], known.at(-1)].map((point) => moment(point.time));
  return chart({
    description: `The share sent went from ${percent(spots[0].share)} to ${percent(spots.at(-1).share)}.`,
    lines: [{ kind: "main", points: spots.map(({ x, share }) => [x, share]) }],
    spots,
    across: first === last ? ["Earlier messages", last] : [first, last],
  });
}

export const teacher = ({
  recent_share,
  saved,
  messages,
  calls,
  unanswered,
  waiting,
  timeline,
}) => [
  cardHead(
    "Sent to the teacher",
    "It gets what the model is unsure of, and a few others as a check.",
  ),
  h(
    "dl.figures",
    figure("Sent lately", percent(recent_share), "of the messages"),
    figure("Calls saved", number(saved), `of ${counted(messages, "message")}`),
    figure("Calls made", number(calls), `${number(unanswered)} gave no label`),
    figure("Waiting", number(waiting), "for the teacher"),
  ),
  sharesSent(timeline),
];

const machine = ({
  by,
  labels,
  agreement,
  compared,
  accuracy,
  checked,
  audit_accuracy,
  audited,
}) => [
  h("h3", h("bdi", by)),
  h(
    "dl.figures",
    figure("Labels", number(labels), "that no person has checked"),
    figure("Agrees with the model", percent(agreement), `on ${counted(compared, "answer")}`),
    figure("Right where checked", percent(accuracy), `on ${number(checked)}, often doubtful ones`),
    figure(
      "Right in spot checks",
      percent(audit_accuracy),
      `on ${number(audited)} drawn at random`,
    ),
  ),
];

export const machines = (page, all) => [
  cardHead(
    "Labels by machines",
    "They teach the model, but do not count towards its accuracy. Only people can tell that.",
    h("a.button.small", { href: page.link("review") }, "Check some"),
  ),
  h(".stack.tight", all.map(machine)),
];
