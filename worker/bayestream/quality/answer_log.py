"""The answers that a model gave, as those who learn can see them.

Predicting takes no lock and leaves the model's state alone. Its commit only numbers each answer
that it keeps, and adds one character for it to a short log.
"""

from typing import NamedTuple

import numpy as np

from bayestream.arrays import Bools, Ints
from bayestream.quality.reliability import EDGES, bin_of

LONGEST = 1000  # characters
_BINS = len(EDGES)


class AnswerLog(NamedTuple):
    number: int = 0  # of the latest answer
    marks: bytes = b""  # for the latest ones

    def plus(self, marks: bytes) -> "AnswerLog":
        return AnswerLog(self.number + len(marks), self.marks + marks)


def mark_of(confidence: float, is_answered: bool) -> int:
    """It is within ASCII."""
    return bin_of(confidence) + (_BINS if is_answered else 0)


def read_marks(marks: bytes) -> tuple[Ints, Bools]:
    """Each answer's bin of confidence, and whether it was given and not declined."""
    are_answered, bins = np.divmod(np.frombuffer(marks, np.uint8).astype(np.int64), _BINS)
    return bins, are_answered > 0
