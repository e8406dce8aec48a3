"""Whether late labels that are alike are spread out among the messages, as those of a change are.

Where only mistakes get a label, one team may get most of the labels and few of the messages. A
macro either takes nearly all the messages of a stretch, or repeats itself faster than they come.
"""

import math

import msgspec

from bayestream.model.labels import Label, members

UNLIKELY = 1e-4
_KEPT = 64
_MOST_MOVED = 0.35  # of the other labels' messages, by a change
_SHORTEST_RUN = 8
_BEFORE_A_RUN = 16  # labels, which show how usual its label is
_MOST_SENDERS = 8


def share_after_a_change(share: float) -> float:
    return share + (1 - share) * _MOST_MOVED


def _is_unlikely(count: int, among: int, share: float) -> bool:
    """By Chernoff's bound on the binomial's tail."""
    if count <= share * among:
        return False
    surprise = count * math.log(count / (among * share))
    if (others := among - count) > 0:
        surprise += others * math.log(others / (among * (1 - share)))
    return surprise > -math.log(UNLIKELY)


class Run(msgspec.Struct, array_like=True, gc=False):
    """One label, again and again, for as long as it outruns the traffic."""

    first: int  # its place among all the late labels
    last_answer: int
    length: int = 0
    lead: float = 0  # in labels, over what a change would give
    share: float = 1  # of its label among the late ones before it, once it is long enough
    is_crowded: bool = False


Runs = dict[int, Run]  # by label, since a set has several


class Spread(msgspec.Struct, omit_defaults=True):
    seen: int = 0
    recent: list[tuple[Label, int]] = []  # each with the number of its message's answer
    runs: Runs = {}
    runs_by_sender: dict[str, Runs] = {}

    def see(
        self, label: Label, shares: dict[int, float], by: str, answer_number: int, last_answer: int
    ) -> None:
        """`shares` are of the examples, by member of the label."""
        self.recent.append((label, answer_number))
        del self.recent[:-_KEPT]
        self.seen += 1
        self.runs = self._continued(self.runs, shares, last_answer)
        senders = self.runs_by_sender
        senders[by] = self._continued(senders.pop(by, {}), shares, last_answer)
        if len(senders) > _MOST_SENDERS:
            del senders[next(iter(senders))]

    def _continued(self, runs: Runs, shares: dict[int, float], last_answer: int) -> Runs:
        continued = {}
        for label, share in shares.items():
            if run := runs.get(label):
                run.lead -= share_after_a_change(share) * abs(last_answer - run.last_answer)
            if not run or run.lead < 0:
                run = Run(first=self.seen, last_answer=last_answer)
            run.last_answer = last_answer
            run.length += 1
            run.lead = min(run.lead + 1, _KEPT)
            if run.length == _SHORTEST_RUN:
                run.share = self._share_before(run, label, share)
            continued[label] = run
        return continued

    def _share_before(self, run: Run, label: int, of_examples: float) -> float:
        before = self.recent[: run.first - self.seen - 1][-_BEFORE_A_RUN:]
        count = sum(label in members(each) for each, _ in before)
        return max((count + of_examples) / (len(before) + 1), of_examples)

    def is_spread(self, label: int, share: float, by: str) -> bool:
        """Of a member of the label that was seen last. `share` is its usual one."""
        runs = (self.runs[label], self.runs_by_sender[by][label])
        if any(run.is_crowded or run.share ** (run.length - 1) < UNLIKELY for run in runs):
            return False
        own = runs[1]
        own.is_crowded = self._crowds_its_messages(label, share_after_a_change(share))
        return not own.is_crowded

    def _crowds_its_messages(self, label: int, share: float) -> bool:
        """Whether too many of the messages around the last one got this label too."""
        first = last = own = self.recent[-1][1]
        numbers = {number for each, number in self.recent if label in members(each)}
        for count, number in enumerate(sorted(numbers, key=lambda n: abs(n - own)), 1):
            first, last = min(first, number), max(last, number)
            if _is_unlikely(count, last - first + 1, share):
                return True
        return False
