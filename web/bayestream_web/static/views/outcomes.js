// How Review tells what became of a label.

import { h } from "../dom.js";
import { gist, isSameLabel } from "../format.js";
import { chip } from "../parts/pieces.js";

export const WITH_OTHERS =
  "Those that another tab leaves come here by themselves, within five minutes.";

export const labelledAs = ({ given, by }) => [chip(given), by && [" by ", h("bdi", by)]];

export function whatHappened({ now, isTaken, unsaved, wasTakenBack }) {
  const change = isTaken
    ? "This message went to another reviewer while this tab was away."
    : !now
      ? "This message has been erased or forgotten."
      : now.is_waiting
        ? "This message has changed, and comes again as it is now."
        : now.given == null
          ? "This message has changed."
          : ["This message has been labelled ", labelledAs(now), " meanwhile."];
  return [
    unsaved != null && h("h2", "Your label ", chip(unsaved), " was not saved"),
    h("p", wasTakenBack && isTaken && "Your label is taken back. ", change),
  ];
}

function underWay({ label, next, isTakingBack, isRegretted }, isSlow) {
  const isUndoing = next == null && (isTakingBack || isRegretted);
  const what = [isUndoing ? "Taking back " : "Saving ", chip(next ?? label)];
  return isSlow
    ? h("strong.waiting", what, "is not done yet, as the server is slow to answer.")
    : [what, "…"];
}

/** The write that is under way, or else the latest label as it stands now. */
export function trailOf({ write, done, last, by, screen }) {
  if (write) return underWay(write, screen.isSlow);
  const { label, insteadOf } = done.at(-1);
  const given = [chip(label), insteadOf != null && ["in place of ", chip(insteadOf)]];
  if (screen.phase === "saved") return h("strong.whole", "Saved as ", given);
  if (last === undefined) return [given, " on a message that has since been erased"];
  const isOverruled = last && (!isSameLabel(last.given, label) || last.by !== by);
  return [
    given,
    isOverruled && (last.given == null ? ", now unlabelled:" : [", now ", labelledAs(last), ":"]),
    " ",
    last && h("bdi", gist(last)),
  ];
}
