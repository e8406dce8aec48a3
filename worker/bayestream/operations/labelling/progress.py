"""How the labelling is going, so that a person knows when to stop."""

from collections import Counter
from itertools import islice

from bayestream.engine.held_out import answers_without
from bayestream.engine.history import in_force
from bayestream.engine.snapshot import batch_length
from bayestream.model.answers import best_of
from bayestream.model.labels import members
from bayestream.operations.labelling import samples
from bayestream.results import LabellingReport
from bayestream.store.head import Head
from bayestream.store.redis.examples import scan
from bayestream.store.redis.store import RedisStore
from bayestream.wording import counted

_LATEST = 100  # labels, of which a whole group is one
_MOST_TAKEN_OUT = 1000
_ASKED, _FEWEST_ASKED = 300, 20
_FEWEST_EXAMPLES = 20
_SETTLED = 0.03  # of the answers; the accuracy cannot have risen by more than those changed


def _latest(store: RedisStore, head: Head) -> tuple[list[str], int]:
    """At most half the examples, with how many labels have only these."""
    ids, steps, labels = list[str](), set[str](), Counter[int]()
    most = min(head.state.totals.documents // 2, _MOST_TAKEN_OUT)
    for key, example, names in islice(scan(store, newest_first=True, first=_LATEST + 1), most):
        given = in_force(example.history, names)
        steps.add((given and given.group) or key)
        if len(steps) > _LATEST:
            break
        ids.append(key)
        labels.update(members(names.current(example.label)))
    totals = head.state.totals.labels
    return ids, sum(label in totals and totals[label].documents == n for label, n in labels.items())


def progress(store: RedisStore, head: Head) -> LabellingReport | None:
    """None if too little waits, or has been learned, to tell.

    Nor can it tell beside a machine, which leaves only the easy messages waiting.
    """
    if head.state.figures.has_machine_labels:
        return None
    if head.state.examples < _FEWEST_EXAMPLES or len(head.state.totals.labels) < 2:
        return None
    ids = samples.recent_ids(store, _ASKED)
    ids += store.backlog_ids(range(min(head.state.backlog.rows, _ASKED - len(ids))))
    questions = list(samples.sample(store, ids, _ASKED).values())
    if len(questions) < _FEWEST_ASKED:
        return None
    latest, new_labels = _latest(store, head)
    if (fit := batch_length(head, questions)) < len(questions):
        del questions[max(fit - 1, 1) :]  # The examples must come in the same batch.
    labels, before = answers_without(store, latest, questions)
    if not labels:
        return None
    now = samples.Guesses.of(store, questions).labels
    changed = sum(best_of(a) != b for a, b in zip(before, now, strict=False)) / len(before)
    said = f"the last {counted(labels, 'label')} changed {changed:.0%} of the model's answers"
    report: LabellingReport = {
        "labels": labels,
        "new_labels": new_labels,
        "changed": changed,
        "stage": "improving",
        "advice": f"{said}: go on until it is accurate enough, or that is under {_SETTLED:.0%}",
    }
    if new_labels:
        report["stage"] = "exploring"
        report["advice"] = f"{said}, and gave it {counted(new_labels, 'new name')}: keep going"
    elif changed < _SETTLED and labels >= _LATEST:
        report["stage"] = "settled"
        report["advice"] = f"{said}: more will gain little, so you can stop"
    return report
