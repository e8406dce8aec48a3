"""What the model would answer for some of its examples, had it not learned them."""

from collections.abc import Sequence
from dataclasses import replace

from bayestream.engine.draft import Draft
from bayestream.engine.featurisers import name_vectors
from bayestream.engine.requests import FORGET, Request
from bayestream.engine.scorer import Scorer
from bayestream.engine.snapshot import prepare, take_snapshot
from bayestream.model.answers import make_answers, rank_labels
from bayestream.results import PredictionJson
from bayestream.store import codec
from bayestream.store.store import Store


def held_out_answers(store: Store, ids: Sequence[str]) -> list[tuple[str, PredictionJson]]:
    """Each one's label and best answer, for as many as fit one batch.

    They are taken out together, in a change that is never committed.
    """
    prepared = prepare(store.known(), [Request(FORGET, key) for key in ids])
    snapshot = take_snapshot(store, prepared, commits=False)
    settings = snapshot.head.settings
    snapshot = replace(
        snapshot, name_vectors=name_vectors(snapshot.reading.featuriser, settings.labels)
    )
    draft = Draft(snapshot, codec.copy_state(snapshot.head.state))
    examples = [
        each
        for each in snapshot.records.examples.values()
        if draft.label_of(each)
        and not each.digest
        and each.document not in snapshot.reading.refused
    ]
    if not examples:
        return []
    for example in examples:
        draft.retract(example)
    for example in examples:
        draft.schedule.ask(draft.places[example.document], "")
    schedule = draft.schedule
    scorer = Scorer(snapshot, schedule.texts(), settings, draft.state, schedule.labels())
    scores, asked, _ = schedule.run(scorer.kind)
    ranking = rank_labels(scores[asked], scorer.names, 1, scorer.thresholds(0))
    labels = (draft.names.name_of(each.label) or "" for each in examples)
    return list(zip(labels, make_answers(ranking, scorer.names), strict=True))
