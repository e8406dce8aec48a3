"""The audit: messages drawn at random for people to label, which no choice has biased."""

from collections import Counter
from statistics import fmean
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from bayestream.model.labels import NO_LABEL, Label, LabelNames, members
from bayestream.quality.live import interval
from bayestream.quality.reliability import Reliability

MOST_DRAWS = 500
_FEWEST_REVIEWED = 10


class Draw(msgspec.Struct, array_like=True):
    """Its answer is the one that it got, until a later model has judged it."""

    order_key: str  # of the prediction, or of the row
    best: Label  # NO_LABEL if the model had no scores
    was_answered: bool
    confidence: float
    truth: Label = NO_LABEL
    offers: int = 0
    lesson: int = 0  # the model's latest when it was last offered
    likely: dict[int, float] | None = None  # of a set, once judged: the labels that are guesses


class AuditedAccuracy(NamedTuple):
    accuracy: float
    interval: tuple[float, float]
    labels: int
    order_key: str  # of the latest message among them


class Audit(msgspec.Struct):
    draws: dict[str, Draw] = {}  # by id, oldest first
    judged: int = 0  # the model's latest lesson when the labelled draws were last judged
    usual_confidence: float | None = None  # of that model's answers to messages that were not drawn

    def judged_as(self, other: "Audit | None") -> "Audit":
        """With the answers that the other has for the same draws."""
        if other is None:
            return self
        draws = dict(self.draws)
        for key, new in other.draws.items():
            if (old := draws.get(key)) and old.order_key == new.order_key:
                draws[key] = replace(new, truth=old.truth, offers=old.offers, lesson=old.lesson)
        return replace(other, draws=draws)

    def labelled(self, names: LabelNames) -> list[tuple[Label, Label, Draw]]:
        """The true and the best label of each draw that has its label, and was judged."""
        found = [(names.current(d.truth), names.current(d.best), d) for d in self.draws.values()]
        return [
            (true, best, d) for true, best, d in found if true and (d.best or not d.was_answered)
        ]

    def is_reviewed(self, names: LabelNames) -> bool:
        """Whether people have labelled the draws as such, and not just corrected some by chance."""
        asked = [true == best for true, best, draw in self.labelled(names) if draw.offers]
        skipped = sum(not draw.truth for draw in self.draws.values())
        return not skipped or (len(asked) >= max(skipped, _FEWEST_REVIEWED) and any(asked))

    def accuracy(self, names: LabelNames) -> AuditedAccuracy | None:
        """The share of the answers that are right.

        Draws that had a label before they were drawn are mostly corrections, so they cannot stand
        for those that still lack one. People skip selectively too, so the interval allows for any
        label on those.
        """
        answers = [(true == best, d) for true, best, d in self.labelled(names) if d.was_answered]
        asked = [is_right for is_right, draw in answers if draw.offers]
        total = sum(draw.was_answered for draw in self.draws.values())
        right, waiting = sum(is_right for is_right, _ in answers), total - len(answers)
        if not answers or (waiting and not asked):
            return None
        share = (right + waiting * fmean(asked or [0])) / total
        low, high = interval(right, total)[0], interval(right + waiting, total)[1]
        # Review asks for nothing that is like an example, so a model without one of its examples
        # has a gap just there. That shows in its confidence, and is made up for.
        own = fmean(draw.confidence for _, draw in answers)
        gap = 0 if self.usual_confidence is None else self.usual_confidence - own
        low, share, high = (min(max(each + gap, 0), 1) for each in (low, share, high))
        latest = max(draw.order_key for _, draw in answers)
        return AuditedAccuracy(share, (low, high), len(answers), latest)

    def by_label(self, names: LabelNames) -> dict[int, list[int]]:
        """True, guessed and both, as live quality counts them."""
        pairs = [
            (members(t), members(best)) for t, best, d in self.labelled(names) if d.was_answered
        ]
        trues, guesses = (Counter(n for pair in pairs for n in pair[side]) for side in (0, 1))
        both = Counter(n for true, best in pairs for n in true if n in best)
        return {n: [trues[n], guesses[n], both[n]] for n in trues | guesses}

    def reliability(self, names: LabelNames) -> Reliability:
        scored: list[tuple[float, bool]] = []
        missed = None
        for true, best, draw in self.labelled(names):
            if draw.likely is not None:
                likely = {names.current(number): share for number, share in draw.likely.items()}
                scored += [(share, n in members(true)) for n, share in likely.items() if n]
                missed = (missed or 0) + len(members(true) - likely.keys())
            elif best and isinstance(best, int):
                scored.append((draw.confidence, true == best))
        reliability = Reliability()
        reliability.record([each[0] for each in scored], [each[1] for each in scored], missed)
        return reliability
