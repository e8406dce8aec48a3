"""How hard a correction presses.

To correct an answer that was not even close says that things have changed, as in a reorganisation.
Each such correction has many old examples against it, so its misses count several times.
"""

from collections.abc import Sequence

import numpy as np

from bayestream.arrays import Floats, Ints
from bayestream.model.kinds.base import Lesson
from bayestream.model.labels import NO_LABEL

_MOST = 4.0


def insistence(probabilities: Floats, slots: Ints, lessons: Sequence[Lesson]) -> Floats:
    """Slot by lesson. `slots` are those of their labels."""
    columns = np.arange(len(slots))
    gaps = np.log(probabilities.max(axis=0) / np.maximum(probabilities[slots, columns], 1e-30))
    are_corrections = [lesson.answer not in (NO_LABEL, lesson.label) for lesson in lessons]
    times = np.tile(np.clip((gaps - 1) * are_corrections, 1, _MOST), (len(probabilities), 1))
    # A label that most corrections name would otherwise draw in the messages that have not moved.
    are_many = np.array([lesson.is_spread for lesson in lessons])
    times[slots[are_many], columns[are_many]] = 1
    return times
