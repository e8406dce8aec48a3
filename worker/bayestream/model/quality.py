"""Live quality: how the model's guesses compared with the labels that followed."""

import math
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from typing import Any

_RIGHT, _WRONG, _DECLINED = "1", "0", "-"
_RECENT = 500
_EARLIER = 5000
_LEAST_EARLIER = 200
_CLEAR_DROP = 0.05
_CLEAR_Z = 4.5  # High, because the test is repeated after every label.
_TREND_STEP = 100


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _accuracy(outcomes: str) -> float | None:
    return _ratio(outcomes.count(_RIGHT), len(outcomes) - outcomes.count(_DECLINED))


@dataclass
class Quality:
    scored: int = 0
    right: int = 0
    declined: int = 0
    latest: str = ""  # one character for each outcome, oldest first
    by_label: dict[str, list[int]] = field(default_factory=dict)  # true, guessed, both

    def record(self, pairs: Sequence[tuple[str, str]]) -> None:
        """Take (label, guess) pairs in order; an empty guess was declined."""
        outcomes = "".join(
            [_RIGHT if guess == label else _WRONG if guess else _DECLINED for label, guess in pairs]
        )
        self.scored += len(outcomes)
        self.right += outcomes.count(_RIGHT)
        self.declined += outcomes.count(_DECLINED)
        self.latest = (self.latest + outcomes)[-_RECENT - _EARLIER :]
        for (label, guess), times in Counter(pairs).items():
            if guess:
                self.by_label.setdefault(label, [0, 0, 0])[0] += times
                self.by_label.setdefault(guess, [0, 0, 0])[1] += times
                self.by_label[label][2] += times * (guess == label)

    def keep_only(self, labels: Container[str]) -> None:
        self.by_label = {name: tally for name, tally in self.by_label.items() if name in labels}

    def warning(self) -> str | None:
        answered = self.latest.replace(_DECLINED, "")
        earlier, recent = answered[:-_RECENT], answered[-_RECENT:]
        if len(earlier) < _LEAST_EARLIER:
            return None
        before, now, pooled = (
            part.count(_RIGHT) / len(part) for part in (earlier, recent, answered)
        )
        noise = math.sqrt(pooled * (1 - pooled) * (1 / len(earlier) + 1 / len(recent)))
        if before - now < max(_CLEAR_DROP, _CLEAR_Z * noise):
            return None
        return (
            f"accuracy fell from {before:.1%} to {now:.1%} over the last {len(recent)} labels: "
            "the data has drifted, or recent labels are wrong"
        )

    def report(self) -> dict[str, Any]:
        ends = range(len(self.latest), 0, -_TREND_STEP)
        return {
            "scored": self.scored,
            "accuracy": _ratio(self.right, self.scored - self.declined),
            "recent_accuracy": _accuracy(self.latest[-_RECENT:]),
            "declined": _ratio(self.declined, self.scored),
            "trend": [_accuracy(self.latest[max(end - _TREND_STEP, 0) : end]) for end in ends][
                ::-1
            ],
            "labels": {
                name: {"precision": _ratio(both, guessed), "recall": _ratio(both, true)}
                for name, (true, guessed, both) in sorted(self.by_label.items())
            },
        }
