"""Labels by machines: which answers a teacher should see, and what its labels add up to."""

from collections.abc import Iterator, Mapping

from bayestream.engine import history
from bayestream.model.answers import sureness
from bayestream.model.labels import LabelNames
from bayestream.results import PredictionJson
from bayestream.store.head import Machine, State
from bayestream.store.records import LOTS, STANDING, Example, lot_of

_CHECKED_ONE_IN = 20
_LEAST_SURE_SET = 0.5


def stands_for(key: str, answer: PredictionJson) -> int:
    """How many messages this one stands for, if a teacher is to see it, and otherwise 0.

    The lowest lots are the audit's too, so people who label it also check the teacher.
    """
    if "reason" in answer or ("labels" in answer and sureness(answer) < _LEAST_SURE_SET):
        return 1
    return _CHECKED_ONE_IN * (lot_of(key) * _CHECKED_ONE_IN < LOTS)


def figures_of(example: Example | None, names: LabelNames) -> Iterator[tuple[str, Machine]]:
    """What this example adds, for each machine whose label of it stands."""
    if not (example and example.label and any(each.is_machine for each in example.history)):
        return
    standing = [each for each in history.spelled_out(example) if each.state == STANDING]
    # An example whose label was removed must take out just what it once added.
    label = names.current(example.label)
    given = (history.in_force(standing, names) if label else None) or standing[-1]
    for by, each in {each.by: each for each in standing if each.is_machine}.items():
        is_checked = not (given.is_machine or given.group) and each.document == example.document
        is_right = is_checked and (names.current(each.label) or each.label) == (
            label or given.label
        )
        compared, agreed = each.agrees is not None, bool(each.agrees)
        yield by, Machine(each is given, compared, agreed, is_checked, is_right)


def follow(
    state: State, before: Mapping[str, Example], after: Mapping[str, Example | None]
) -> None:
    for key, new in after.items():
        for example, sign in ((new, 1), (before.get(key), -1)):
            for by, own in figures_of(example, state.names):
                pairs = zip(state.machines.get(by, Machine()), own, strict=True)
                # A merge of labels can make right what was counted as wrong.
                state.machines[by] = Machine(*(max(total + sign * n, 0) for total, n in pairs))
    state.machines = {by: figures for by, figures in state.machines.items() if any(figures)}
