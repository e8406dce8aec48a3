"""A model's live figures. Whatever happens to a label is told to this one object."""

from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import compress, count, islice
from typing import NamedTuple

import msgspec

from bayestream.model.labels import Label, LabelNames, members
from bayestream.model.origins import FIRST_LABEL, HIDDEN_CORRECTION, MACHINE, Origin
from bayestream.quality.audit import Audit
from bayestream.quality.bias import Bias
from bayestream.quality.bounded import BoundedReliability
from bayestream.quality.burst_guard import GuardState
from bayestream.quality.live import CHOSEN, LEFT_OUT, SEEDED, UNCHOSEN, Guess, Quality, Score
from bayestream.quality.reliability import CountedGuess, Reliability
from bayestream.quality.suspect_bursts import LEAST_LEFT, SuspectBursts
from bayestream.quality.traffic import LateLabel, Traffic

_ENOUGH_AUDITED = 100
_MEMORY_WITH_TEXTS = 50  # labels

Likely = Sequence[tuple[int, float]]  # the labels that count as guesses, with their probabilities


class Judged(msgspec.Struct, gc=False):
    """A label, beside what the model said before it had learned that label."""

    label: Label
    answer: Label  # NO_LABEL if the model declined
    is_chosen: bool  # The label came after the answer, so it may have been given because of it.
    is_seeded: bool
    late: LateLabel | None
    likely: Likely | None  # None if the model had no scores
    origin: Origin
    weight: int  # of a machine's label: how many messages it stands for, or 0 if it was chosen

    # What `record` counted. The example keeps it, so that it can be taken back or mended.
    score: Score | None = None
    counted_guesses: tuple[CountedGuess, ...] | None = None

    @property
    def is_biased(self) -> bool:
        return self.late is not None and self.late.is_biased


class MachineCounts(NamedTuple):
    """What one machine's labels of the kept examples add up to."""

    labels: int = 0  # that are in force
    compared: int = 0  # with an answer that the model gave
    agreed: int = 0
    checked: int = 0  # by a person
    right: int = 0


class LiveFigures(msgspec.Struct):
    quality: Quality = msgspec.field(default_factory=Quality)
    reliability: Reliability = msgspec.field(default_factory=Reliability)
    audited: Reliability | None = None  # by the audit alone, once that has enough labels
    agreement: Reliability | None = None  # by machines' labels
    of_corrections: Reliability | None = None  # of sets, by the labels that are biased
    machines: dict[str, MachineCounts] = {}
    traffic: Traffic = msgspec.field(default_factory=Traffic)
    bias: Bias = msgspec.field(default_factory=Bias)  # of late labels
    # Corrections may also come with their texts, and no id of an answer. Today's guess stands in.
    bias_with_texts: Bias = msgspec.field(default_factory=Bias)
    guard: GuardState = msgspec.field(default_factory=GuardState, name="watch")
    suspect_bursts: SuspectBursts = msgspec.field(default_factory=SuspectBursts, name="streaks")

    # Labels arrive.

    def record(self, judged: Sequence[Judged], are_sets: bool, now: int) -> None:
        true = [each for each in judged if each.origin.is_truth]
        for number, each in enumerate(true, self.quality.recorded + 1):
            each.score = (number, each.answer, each.is_chosen)
        guesses = [(each.label, each.answer) for each in true]
        self.quality.record(guesses, self._groups(true), now)

        by_people = [e for e in judged if e.likely is not None and e.origin.sets_threshold]
        if biased := [each for each in by_people if each.is_biased]:
            by_people = [each for each in by_people if not each.is_biased]
            if are_sets:
                self.of_corrections = self.of_corrections or Reliability()
                _count_guesses(self.of_corrections, biased, are_sets)
        counted = iter(_count_guesses(self.reliability, by_people, are_sets))
        for each in by_people:
            each.counted_guesses = tuple(islice(counted, len(each.likely or ())))

        by_machines = [
            e for e in judged if e.origin is MACHINE and e.weight and e.likely is not None
        ]
        if by_machines:
            self.agreement = self.agreement or Reliability.of_a_sample()
            _count_guesses(self.agreement, by_machines, are_sets)

    def notice_corrections_with_texts(self, judged: Sequence[Judged]) -> None:
        """For a model of single labels whose probabilities can be trusted."""
        for each in judged[-_MEMORY_WITH_TEXTS:]:
            if (
                each.likely
                and each.origin in (FIRST_LABEL, HIDDEN_CORRECTION)
                and not each.is_chosen
            ):
                ((best, probability),) = each.likely
                self.bias_with_texts.see(probability, best == each.label, _MEMORY_WITH_TEXTS)

    def _groups(self, judged: Sequence[Judged]) -> list[str]:
        """An answer from before the thresholds changed says nothing of today's."""
        last_outdated = self.traffic.before_first() if self.quality.since else 0
        groups = []
        for each in judged:
            if each.late and 0 < each.late.number <= last_outdated:
                groups.append(LEFT_OUT)
            elif each.is_chosen:
                groups.append(CHOSEN)
            else:
                groups.append(SEEDED if each.is_seeded else UNCHOSEN)
        return groups

    def count_machines(
        self,
        added: Iterable[tuple[str, MachineCounts]],
        removed: Iterable[tuple[str, MachineCounts]],
    ) -> None:
        """Of one example, as it is now and as it was."""
        for counts, sign in ((added, 1), (removed, -1)):
            for by, own in counts:
                pairs = zip(self.machines.get(by, MachineCounts()), own, strict=True)
                # A merge of labels can make right what was counted as wrong.
                self.machines[by] = MachineCounts(*(max(total + sign * n, 0) for total, n in pairs))

    def follow_audit(self, audit: Audit, names: LabelNames) -> None:
        is_enough = len(audit.labelled(names)) >= _ENOUGH_AUDITED and audit.is_reviewed(names)
        self.audited = audit.reliability(names) if is_enough else None

    # Labels are corrected, or taken back.

    def relabel(self, guess: CountedGuess, is_right: bool, is_in_burst: bool) -> CountedGuess:
        """A guess that a wrong label made look wrong was right after all, or the reverse."""
        if is_in_burst and not is_right:  # A bad macro must not silence the model.
            return guess
        return self.reliability.mend(guess, is_right)

    def take_back(self, outcomes: Mapping[int, Guess], late: Sequence[LateLabel]) -> None:
        """Each outcome is under the number of its score."""
        self.quality.take_back(outcomes)
        self.traffic.take_back(late)

    def go_back_to(self, reliability: Reliability, agreement: Reliability | None) -> None:
        """As they were at a checkpoint."""
        self.reliability = self.reliability.back_to(reliability)
        self.agreement = agreement

    def end_guarding(self, since: str, label: int | None) -> None:
        """The labels from then on were undone: that one's, or all."""
        guard = self.guard
        guard.bursts = [each for each in guard.bursts if label not in (None, each.label)]
        guard.recent = [(given, replaced, at) for given, replaced, at in guard.recent if at < since]

    def end_trust(self, undone: int | None) -> None:
        """An undo shows that a burst was wrongly called right, if it names it or empties it."""
        for burst in self.suspect_bursts.found:
            if burst.is_called_right and (burst.number == undone or burst.labels < LEAST_LEFT):
                for each in self.suspect_bursts.with_parts(burst.number):
                    each.is_called_right = each.is_dismissed = False
                    self.guard.distrust(each.label, each.by)

    # The model changes.

    def start_afresh(self, keeps_mistakes: bool) -> None:
        """After a change to what the model answers, or to what counts as right."""
        self.quality.since = self.quality.recorded
        self.traffic.start_afresh()
        if not keeps_mistakes:
            self.traffic.bins = []

    def merge(self, names: LabelNames) -> None:
        """After two labels have become one."""
        self.quality.follow_merge(names)
        self.guard.recent.clear()
        self.suspect_bursts.end_all()

    def keep_only(self, labels: Container[int]) -> None:
        """Let go of what is known of other labels, and of machines that have none."""
        self.quality.keep_only(labels)
        self.machines = {by: counts for by, counts in self.machines.items() if any(counts)}

    def drop_examples(self) -> None:
        self.machines = {}

    def inherit(self, earlier: "LiveFigures") -> None:
        """What a rebuild cannot work out again, since it is of the answers that were given."""
        self.quality = earlier.quality
        self.audited = earlier.audited
        self.traffic = earlier.traffic
        self.bias = earlier.bias
        self.bias_with_texts = earlier.bias_with_texts
        self.guard = earlier.guard
        self.suspect_bursts = earlier.suspect_bursts

    # What they say.

    @property
    def has_machine_labels(self) -> bool:
        return any(each.labels for each in self.machines.values())

    def bias_ratio(self) -> float:
        """Below 1 if late labels are given more often to wrong answers than to right ones."""
        ratio = self.bias.ratio(0)
        return ratio if ratio == 1 else self.bias.ratio(self.traffic.least_bias())

    def fuller_reliability(self) -> Reliability:
        """That of people's labels, unless machines have given more."""
        if self.agreement and self.agreement.recorded > self.reliability.recorded:
            return self.agreement
        return self.reliability

    def balanced_threshold(self) -> float:
        """For sets. Corrections shrink the scores, which the earlier, fair labels cannot show."""
        by_fair_labels = self.fuller_reliability().balanced_threshold()
        if self.of_corrections and self.bias_ratio() < 1:
            return min(by_fair_labels, self.of_corrections.balanced_threshold())
        return by_fair_labels

    def trusted_reliability(self, target: float) -> Reliability:
        """For a target precision. The log of answers does not tell one tag from another."""
        found = self._best_reliability(target)
        if found is self.agreement or found.missed is not None or self.bias_ratio() == 1:
            return found
        return BoundedReliability.of(found, self.traffic.by_confidence())

    def _best_reliability(self, target: float) -> Reliability:
        """Agreement with a machine only stands in for people's word."""
        own, fuller = self.reliability, self.fuller_reliability()
        if self.audited and (fuller is not own or self.quality.chosen_share > 0.5):
            return self.audited
        if fuller is own or (by_people := own.threshold(target)) is None:
            return fuller
        by_machines = fuller.threshold(target)
        return own if by_machines is None or by_people < by_machines else fuller


def _count_guesses(
    reliability: Reliability, judged: Sequence[Judged], are_sets: bool
) -> list[CountedGuess]:
    guesses = [(each, guess, share) for each in judged for guess, share in each.likely or ()]
    are_right = [guess in members(each.label) for each, guess, _ in guesses]
    weights = [each.weight for each, _, _ in guesses]
    missed = None
    if are_sets:
        given = sum(each.weight * len(members(each.label)) for each in judged)
        missed = given - sum(compress(weights, are_right))
    era, first = len(reliability.cuts), reliability.recorded + 1
    bins = reliability.record([share for _, _, share in guesses], are_right, missed, weights)
    return [
        CountedGuess(era, number, bin, guess, is_right)
        for number, (_, guess, _), bin, is_right in zip(count(first), guesses, bins, are_right)
    ]
