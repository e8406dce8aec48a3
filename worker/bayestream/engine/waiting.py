"""Kept predictions and the backlog's rows note what a batch did to their examples."""

from msgspec.structs import replace

from bayestream.engine import history
from bayestream.engine.draft import Draft
from bayestream.engine.requests import Action
from bayestream.engine.snapshot import Snapshot
from bayestream.store import codec
from bayestream.store.change import Change


def follow_examples(snapshot: Snapshot, draft: Draft, change: Change) -> None:
    if draft.changes_labels:
        _note_labels(snapshot, draft, change)
    if snapshot.records.backlog:
        _follow_rows(snapshot, draft, change)


def _note_labels(snapshot: Snapshot, draft: Draft, change: Change) -> None:
    """A machine's is not noted, since it could then not be told from a person's."""
    for key in draft.examples.keys() & (snapshot.records.answers.keys() | draft.answers.keys()):
        message = draft.message(key)
        if not (message.example and message.answer):
            continue
        if message.label and not history.is_by_machine(message.example, draft.names):
            change.answer_labels[key] = codec.encode(message.label).decode()
        else:
            change.answer_labels[key] = ""


def _follow_rows(snapshot: Snapshot, draft: Draft, change: Change) -> None:
    """A row waits for as long as its id has no label, and leaves when its example does."""
    rows = snapshot.records.backlog
    actions = {each.id: each.action for each in snapshot.requests if each.id in rows}
    for key in rows.keys() & draft.examples.keys():
        row, example = rows[key], draft.examples[key]
        is_labelled = bool(draft.label_of(example))
        if example:
            is_gone = example.is_forgotten
        else:
            is_swept = actions[key] is Action.SWEEP
            is_gone = actions[key] is Action.ERASE or (row.is_labelled and not is_swept)
        if is_gone:
            change.backlog[key] = None
            change.removed_for_good.append(key)
        elif is_labelled != row.is_labelled:
            change.backlog[key] = replace(row, is_labelled=is_labelled)
