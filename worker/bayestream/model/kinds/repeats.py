"""Texts that the model has had before, word for word: a correction sticks."""

import numpy as np

from bayestream.arrays import Bools, Floats, Ints, softmax

_UNANIMOUS, _CONTESTED = 0.9, 0.55  # the least probability of a corrected label
_FEW = 2  # examples
_LATELY = 1000  # labels


def marks_to_lead(marks: Ints, slots: Ints) -> Ints:
    """A label's marks are summed, so a new one must take its label past all the others."""
    least: Ints = marks.max(axis=0) - marks[slots, np.arange(len(slots))] + 1
    return least


def follow_corrections(
    log: Floats, examples: Ints, marks: Ints, lessons: int
) -> tuple[Floats, Bools]:
    """What to add to the scores, and which texts to answer whatever the thresholds.

    The arrays are slot by text. The examples with a corrected text vote, and the latest correction
    overrules a few others. A text that has come with many labels will again, so there the winner
    gets no more than its share.
    """
    lift = np.zeros_like(log)
    is_corrected = np.asarray(marks.any(axis=0))
    (texts,) = is_corrected.nonzero()
    if not len(texts):
        return lift, is_corrected
    columns, examples, marks = np.arange(len(texts)), examples[:, texts], marks[:, texts]
    votes = examples.astype(np.float64)
    votes[marks.argmax(axis=0), columns] += _FEW - 0.5
    winners = votes.argmax(axis=0)
    agreeing, everyone = examples[winners, columns], examples.sum(axis=0)
    is_clear = everyone - agreeing <= _FEW
    is_corrected[texts] = is_clear & (marks.max(axis=0) > lessons - _LATELY)
    by_votes = _UNANIMOUS * agreeing / np.maximum(everyone, 1) * (is_corrected[texts] | ~is_clear)
    least = np.maximum(by_votes, np.where(is_clear, _CONTESTED, 1e-9))

    rivals = log[:, texts]
    own = rivals[winners, columns]
    rivals[winners, columns] = -np.inf
    together = rivals.max(axis=0) - np.log(softmax(rivals).max(axis=0))
    needed = together + np.log(least / (1 - least)) - own
    lift[winners, texts] = np.where(np.isfinite(own), np.maximum(needed, 0), 0)
    return lift, is_corrected
