"""Texts that the model has had before, word for word: a correction sticks."""

import numpy as np

from bayestream.model.arrays import Bools, Floats, Ints, softmax

_UNANIMOUS, _CONTESTED = 0.9, 0.55  # the least probability of a corrected label
_LATELY = 1000  # lessons


def follow_corrections(
    log: Floats, examples: Ints, marks: Ints, lessons: int
) -> tuple[Floats, Bools]:
    """What to add to the scores, and which texts were corrected lately. Arrays are slot by text.

    The examples with a corrected text vote. The label that was corrected to last has one vote more
    and wins a tie, so it overrules two others, but not three. An old correction still wins, but
    claims no confidence: a text that comes again may come with another label.
    """
    lift = np.zeros_like(log)
    is_corrected = np.asarray(marks.any(axis=0))
    (texts,) = is_corrected.nonzero()
    if len(texts):
        columns = np.arange(len(texts))
        examples, marks = examples[:, texts], marks[:, texts]
        votes = examples.astype(np.float64)
        # A label's marks are summed. No mark is above `lessons`, which tells how many at least.
        when = marks / np.maximum(np.ceil(marks / max(lessons, 1)), 1)
        votes[when.argmax(axis=0), columns] += 1.5
        is_corrected[texts] = when.max(axis=0) > lessons - _LATELY
        winners = votes.argmax(axis=0)
        share = examples[winners, columns] / np.maximum(examples.sum(axis=0), 1)
        least = np.maximum(_UNANIMOUS * share * is_corrected[texts], _CONTESTED)
        rivals = log[:, texts]
        own = rivals[winners, columns]
        rivals[winners, columns] = -np.inf
        together = rivals.max(axis=0) - np.log(softmax(rivals).max(axis=0))
        needed = together + np.log(least / (1 - least)) - own
        lift[winners, texts] = np.where(np.isfinite(own), np.maximum(needed, 0), 0)
    return lift, is_corrected
