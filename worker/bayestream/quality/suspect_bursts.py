"""Where a suspect burst of labels starts and ends, so that undoing it takes nothing good.

A suspect burst is of one label, or of relabels to any label, and by one sender or by anyone. It
starts at a label that the model disputes. Each label like it adds to its lead, by how much likelier
that is in a burst than by chance, and each other label takes some away: a CUSUM test.

A broken mapping is a suspect burst too, of all the labels of one sender. See senders.py.
"""

import math
from collections.abc import Sequence

import msgspec

from bayestream.model.labels import NO_LABEL, members
from bayestream.quality.burst_guard import WINDOW, GivenLabel
from bayestream.quality.mappings import Pairs

_OTHERS = 0.1  # how often other labels come during a burst, beside how often they usually do
_SHARE_OF_RELABELS = 0.25  # by chance
_MOST_LEAD_LOST = 12.0  # about five other labels in a row
_LEAST_AGAINST = 20
_OPENING, _LEAST_OPENING_DISPUTES = 10, 5
_FEWEST_EXAMPLES = 5  # Of a label with fewer, the model is bound to dispute some.
LEAST_LEFT = 5  # Fewer were probably left because they are right.
_COVERED = 0.6  # of a wide burst, by narrower ones, which then tell its story better
_PAUSE_MS, _PAUSE_GAPS = 60_000, 10
_MOST_SUSPECTS = 24
_LEAST_GUARDED = 8  # of late labels, since a change too has a few that come thick by chance
_PAUSE_ANSWERS = 20
_LATELY = 40  # labels
_LEAST_OF_A_MACROS = 0.5  # disputes, beside those of a macro that takes any message


class SuspectBurst(msgspec.Struct, omit_defaults=True):
    """It is followed from its first label. People hear of it only once it has a `number`."""

    label: int  # NO_LABEL for relabels to any label, and for a mapping
    by: str | None  # None for anyone
    step: float  # what each of its labels adds to the lead
    since: str  # the order keys of its first and its last label
    until: str
    first_ms: int
    last_ms: int
    last_lesson: int
    labels: int = 0  # from `since` to `until`, and still in force
    unsure: int = 0  # labels after `until`, which join it if it goes on
    against: int = 0  # those that replaced a label, or were disputed
    disputed: int = 0
    relabels: int = 0
    opening: int = 0  # disputes among its first labels, less the relabels that were not disputed
    lead: float = 0
    best_lead: float = 0
    is_broken: bool = False  # since `until`, by another label or a pause
    is_thick: bool = False  # too thick to be chance
    is_over: bool = False
    number: int = 0  # which people call it by, once it is suspect
    is_dismissed: bool = False
    is_called_right: bool = False  # An undo or a merge can dismiss one too.
    share: float = 0  # of its label among the examples, when it began
    against_lately: float = 0  # as a share
    pairs: Pairs | None = None  # only if it may be a mapping
    # Of its late labels.
    guarded: int = 0
    spread: int = 0
    last_answer: int = 0
    answer_number: int = 0

    @property
    def is_mapping(self) -> bool:
        return self.pairs is not None

    @property
    def is_of_relabels(self) -> bool:
        return not (self.label or self.is_mapping)

    def holds(self, order_key: str) -> bool:
        return self.since <= order_key <= self.until

    def takes(self, given: GivenLabel) -> bool:
        if self.is_mapping:
            return self.by == given.by
        is_alike = self.label in members(given.label) if self.label else given.is_relabel
        return is_alike and self.by in (None, given.by) and not given.mends

    def see(self, given: GivenLabel) -> None:
        if given.lesson - self.last_lesson > WINDOW:
            self.is_over = True
        elif not self.takes(given):
            if self.by in (None, given.by):
                self._lose_lead()
                # The guard would have noticed a macro by now.
                self.is_over |= not self.is_thick and self.spread > _LEAST_GUARDED
        elif given.is_late and self.label:
            self._see_late(given)
        else:
            self._add(given)

    def _lose_lead(self) -> None:
        self.is_broken = True
        self.add_lead(math.log(_OTHERS))

    def add_lead(self, step: float) -> None:
        self.lead += step
        self.is_over = self.lead <= max(self.best_lead - _MOST_LEAD_LOST, 0)

    def _see_late(self, given: GivenLabel) -> None:
        """Corrections that are spread out, before a macro or after it, are no part of it."""
        apart = min(
            given.last_answer - self.last_answer, abs(given.answer_number - self.answer_number)
        )
        is_apart = bool(self.answer_number) and apart > _PAUSE_ANSWERS and not given.is_in_burst
        self.last_answer, self.answer_number = given.last_answer, given.answer_number
        self.guarded += given.is_in_burst
        self.spread += given.is_spread and not given.is_in_burst
        if is_apart and not self.is_thick:
            self.is_over = True
        elif self.is_thick and not given.is_in_burst and (is_apart or given.is_spread):
            self.unsure += 1
            self._lose_lead()
        else:
            self._add(given)

    def _is_established(self, given: GivenLabel) -> bool:
        for label, examples, _ in given.shares:
            if examples < _FEWEST_EXAMPLES and self.label in (label, NO_LABEL):
                return False
        return True

    def _add(self, given: GivenLabel) -> None:
        is_disputed = given.is_disputed(self.label)
        is_against = given.is_relabel or is_disputed
        usual_gap = (self.last_ms - self.first_ms) / max(self.labels + self.unsure, 1)
        self.is_broken |= given.millisecond - self.last_ms > _PAUSE_MS + _PAUSE_GAPS * usual_gap
        self.last_lesson, self.last_ms = given.lesson, given.millisecond
        self.lead += self.step
        self.unsure += 1
        if self.labels + self.unsure <= _OPENING and self._is_established(given):
            self.opening += 1 if is_disputed else -given.is_relabel
        self.against += is_against
        lately = min(max(self.labels + self.unsure, 1), _LATELY)
        self.against_lately += (is_against - self.against_lately) / lately
        self.disputed += is_disputed
        self.relabels += given.is_relabel
        self.is_thick |= given.is_in_burst and (not given.is_late or self.guarded >= _LEAST_GUARDED)
        self.is_thick |= bool(self.label and self.relabels >= _LEAST_AGAINST)
        # A burst soon convinces the model, so an unbroken one needs no more disputes.
        if not self.is_broken or (is_against and self.lead >= self.best_lead):
            self.reach(given)
            self.best_lead, self.is_broken = self.lead, False

    def reach(self, given: GivenLabel) -> None:
        """It goes on up to this label."""
        self.since, self.until = min(self.since, given.order_key), max(self.until, given.order_key)
        self.labels, self.unsure = self.labels + self.unsure, 0

    @property
    def looks_wrong(self) -> bool:
        """A small model disputes only the first labels, and is then convinced.

        Relabels that the model mostly agrees with are someone's clearing up. Among many right
        examples of one label, it is bound to dispute a few.
        """
        opened_badly = self.opening >= _LEAST_OPENING_DISPUTES and self.labels >= _LEAST_AGAINST
        is_often = self.against_lately >= _LEAST_OF_A_MACROS * (1 - self.share)
        return self.is_thick and (
            opened_badly or (is_often and _LEAST_AGAINST <= self.against <= 2 * self.disputed)
        )

    def is_part_of(self, wider: "SuspectBurst") -> bool:
        return (
            (self.label, self.by, self.is_mapping) != (wider.label, wider.by, wider.is_mapping)
            and not self.is_mapping
            and wider.label in (NO_LABEL, self.label)
            and wider.by in (None, self.by)
            and max(self.since, wider.since) <= min(self.until, wider.until)
        )


def _started_by(given: GivenLabel, label: int, by: str | None) -> SuspectBurst:
    share = next((share for each, _, share in given.shares if each == label), _SHARE_OF_RELABELS)
    step = math.log(_OTHERS + (1 - _OTHERS) / share)
    burst = SuspectBurst(
        label=label,
        by=by,
        step=step,
        share=share,
        since=given.order_key,
        until=given.order_key,
        first_ms=given.millisecond,
        last_ms=given.millisecond,
        last_lesson=given.lesson,
    )
    burst.see(given)
    return burst


class SuspectBursts(msgspec.Struct):
    found: list[SuspectBurst] = []  # those that are suspect, or not yet over
    last_number: int = 0

    def going(self, are_mappings: bool) -> list[SuspectBurst]:
        return [each for each in self.found if each.is_mapping == are_mappings and not each.is_over]

    def senders_of_mappings(self) -> set[str | None]:
        """Of those that people are being warned of, and that go on."""
        going = self.going(are_mappings=True)
        return {each.by for each in going if each.number and not each.is_dismissed}

    def give_number(self, burst: SuspectBurst) -> None:
        self.last_number = burst.number = self.last_number + 1

    def keep(self, started: Sequence[SuspectBurst]) -> None:
        """Those that are suspect, and those that may yet be."""
        found = [*self.found, *started]
        suspects = sorted((each for each in found if each.number), key=lambda each: each.number)
        others = [each for each in found if not (each.number or each.is_over)]
        self.found = suspects[-_MOST_SUSPECTS:] + others

    def worth_following(self, labels: Sequence[GivenLabel]) -> Sequence[GivenLabel]:
        """Of a quiet batch only the end matters, where a burst may be starting."""
        if len(labels) <= WINDOW or any(each.number for each in self.going(are_mappings=False)):
            return labels
        lively = (n for n, each in enumerate(labels) if each.is_in_burst or each.is_relabel)
        return labels[max(next(lively, len(labels)) - WINDOW, 0) :]

    def follow(self, labels: Sequence[GivenLabel]) -> None:
        going = {(each.label, each.by): each for each in self.going(are_mappings=False)}
        started = []
        for given in labels:
            for key, burst in list(going.items()):
                burst.see(given)
                if burst.is_over:
                    del going[key]
                elif burst.is_thick and not burst.number and burst.looks_wrong:
                    self.give_number(burst)
            if given.is_disputed() and not given.mends:
                disputed = [each for each in members(given.label) if given.is_disputed(each)]
                if given.is_relabel:
                    disputed.append(NO_LABEL)
                for label in disputed:
                    for by in (given.by, None):
                        if (label, by) not in going:
                            going[label, by] = _started_by(given, label, by)
                            started.append(going[label, by])
        self.keep(started)

    def numbered(self, number: int) -> SuspectBurst | None:
        return next((each for each in self.found if each.number == number), None)

    def with_parts(self, number: int) -> list[SuspectBurst]:
        """That burst and, if it is a mapping, those that its warning stands for."""
        if not (burst := self.numbered(number)):
            return []
        suspects = (each for each in self.found if each.number and burst.is_mapping)
        return [burst, *(each for each in suspects if each.is_part_of(burst))]

    def end_all(self) -> None:
        for burst in self.found:
            burst.is_over = True

    def to_warn_of(self) -> list[SuspectBurst]:
        suspects = [each for each in self.found if each.number]

        mappings = [each for each in suspects if each.is_mapping]

        def is_told(wider: SuspectBurst) -> bool:
            if wider.is_mapping:
                return False
            if any(wider.is_part_of(each) for each in mappings):
                return True
            parts = [each for each in suspects if each.is_part_of(wider)]
            narrowest = [p for p in parts if not any(each.is_part_of(p) for each in parts)]
            told = max(sum(each.against for each in narrowest), *(p.against for p in parts), 0)
            return bool(parts) and told >= _COVERED * wider.against

        return [
            each
            for each in suspects
            if each.labels >= LEAST_LEFT and not each.is_dismissed and not is_told(each)
        ]
