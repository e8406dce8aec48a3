"""Texts that the model has had before, word for word: a correction sticks."""

import numpy as np

from bayestream.arrays import Bools, Floats, Ints, softmax

_UNANIMOUS, _CONTESTED = 0.9, 0.55  # the least probability of a corrected label
_SETTLED = 0.95  # the same for yes or no to one label of a set
_MOST_LEAD = 16
_FEW = 2  # examples
_LATELY = 1000  # labels


def marks_to_lead(marks: Ints, slots: Ints) -> Ints:
    """A label's marks are summed, so a new one must take its label past all the others."""
    least: Ints = marks.max(axis=0) - marks[slots, np.arange(len(slots))] + 1
    return least


def marks_to_lead_sets(marks: Ints, given: Bools, lessons: int) -> Ints:
    """The same for yes and for no to each label. Slot 0 has the sum of both."""
    leads = np.where(given, marks[0] - 2 * marks, 2 * marks - marks[0])
    # Without a bound, those of a text that keeps coming with other sets would double each time.
    least: Ints = np.minimum(leads.max(axis=0) + 1, _MOST_LEAD * max(lessons, 1))
    return least


def follow_set_corrections(
    log: Floats, examples: Ints, marks: Ints, lessons: int
) -> tuple[Floats, Bools]:
    """As `follow_corrections`, with a vote on each label. Slot 0 has the text's totals."""
    lift = np.zeros_like(log)
    is_corrected = marks[0] > 0
    (texts,) = is_corrected.nonzero()
    examples, marks, own = examples[:, texts], marks[:, texts], log[:, texts]
    latest = np.where(2 * marks > marks[0], 1, -1)
    sides = np.sign(2 * examples - examples[0] + latest * (_FEW - 0.5))
    against = np.where(sides > 0, examples[0] - examples, examples)
    is_clear = against <= _FEW
    is_corrected[texts] = is_clear.all(axis=0) & (marks[0] > lessons - _LATELY)
    least = np.where(is_clear, _SETTLED, _UNANIMOUS * (1 - against / np.maximum(examples[0], 1)))
    needed = np.log(least / (1 - least)) - sides * own
    lift[:, texts] = sides * np.where(np.isfinite(own), np.maximum(needed, 0), 0)
    return lift, is_corrected


def follow_corrections(
    log: Floats, examples: Ints, marks: Ints, lessons: int
) -> tuple[Floats, Bools]:
    """What to add to the scores, and which texts to answer whatever the thresholds.

    The arrays are slot by text. The examples with a corrected text vote, and the latest correction
    overrules a few others. A text that has come with many labels will again, so there the winner
    gets no more than its share.
    """
    lift = np.zeros(log.shape)
    if not np.count_nonzero(marks):
        return lift, np.zeros(log.shape[1], np.bool_)
    is_corrected = np.asarray(marks.any(axis=0))
    (texts,) = is_corrected.nonzero()
    columns = np.arange(len(texts))
    examples, marks = examples[:, texts], marks[:, texts]
    votes = examples.astype(np.float64)
    votes[marks.argmax(axis=0), columns] += _FEW - 0.5
    winners = votes.argmax(axis=0)
    agreeing = examples[winners, columns]
    everyone = examples.sum(axis=0)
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
