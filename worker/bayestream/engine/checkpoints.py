"""Copies of what a model has learned besides its counts, for `undo` to go back to."""

import msgspec

from bayestream.quality.reliability import Reliability
from bayestream.store.change import Change
from bayestream.store.head import State

_PREFIX = "checkpoint:"
_LESSONS_APART = 32
_MOST = 16


class Checkpoint(msgspec.Struct):
    kind: msgspec.Raw
    reliability: Reliability
    agreement: Reliability | None = None


def listed(state: State) -> list[tuple[int, str, str]]:
    """Oldest first: the lessons that each had had, the moment that came next, and its blob."""
    names = [name.split(":") for name in state.blobs if name.startswith(_PREFIX)]
    return sorted((int(parts[1]), parts[2], ":".join(parts)) for parts in names)


def take_if_due(change: Change, moment: str) -> None:
    """Of the model as it was before this change. They thin out with age."""
    before = change.parent.state
    taken = listed(before)
    if taken and before.all_lessons - taken[-1][0] < _LESSONS_APART:
        return
    checkpoint = Checkpoint(before.kind, before.reliability, before.agreement)
    change.blobs[f"{_PREFIX}{before.all_lessons}:{moment}"] = msgspec.json.encode(checkpoint)
    if len(taken) >= _MOST:
        lessons = [each[0] for each in taken]
        spare = min(
            range(1, len(taken) - 1),
            key=lambda n: (lessons[n + 1] - lessons[n - 1]) / (before.all_lessons - lessons[n]),
        )
        change.blobs[taken[spare][2]] = b""
