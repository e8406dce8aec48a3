"""Labels by machines: which answers a teacher should see, and what its labels add up to."""

from collections.abc import Iterator

from bayestream.engine import history
from bayestream.model.answers import sureness
from bayestream.model.labels import LabelNames
from bayestream.quality.figures import MachineCounts
from bayestream.results import PredictionJson
from bayestream.store.records import SAMPLE_RANKS, STANDING, Example, sample_rank

_CHECKED_ONE_IN = 20
_LEAST_SURE_SET = 0.5


def stands_for(key: str, answer: PredictionJson) -> int:
    """How many messages this one stands for, if a teacher is to see it, and otherwise 0.

    The lowest sample ranks are the audit's too, so people who label it also check the teacher.
    """
    if "reason" in answer or ("labels" in answer and sureness(answer) < _LEAST_SURE_SET):
        return 1
    is_drawn = sample_rank(key) * _CHECKED_ONE_IN < SAMPLE_RANKS
    return _CHECKED_ONE_IN if is_drawn else 0


def counts_of(example: Example | None, names: LabelNames) -> Iterator[tuple[str, MachineCounts]]:
    """What this example adds, for each machine whose label of it stands."""
    if not (example and example.label and any(each.is_machine for each in example.history)):
        return
    standing = [each for each in history.spelled_out(example) if each.state == STANDING]
    # An example whose label was removed must take out just what it once added.
    label = names.current(example.label)
    given = (history.in_force(standing, names) if label else None) or standing[-1]
    for by, each in {each.by: each for each in standing if each.is_machine}.items():
        is_checked = not (given.is_machine or given.group) and each.document == example.document
        is_same = (names.current(each.label) or each.label) == (label or given.label)
        counts = MachineCounts(
            labels=each is given,
            compared=each.agrees is not None,
            agreed=bool(each.agrees),
            checked=is_checked,
            right=is_checked and is_same,
        )
        yield by, counts
