"""What the model would answer, had it not learned some of its examples.

They are taken out together, in a change that is never committed.
"""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from bayestream.engine.draft import Draft
from bayestream.engine.featurisers import name_vectors
from bayestream.engine.requests import FORGET, PREDICT, Request
from bayestream.engine.scorer import Scorer
from bayestream.engine.snapshot import prepare, take_snapshot
from bayestream.model.answers import MOST_LIKELY, make_answers
from bayestream.model.kinds.base import Scores
from bayestream.model.labels import Label
from bayestream.results import PredictionJson
from bayestream.store import codec
from bayestream.store.store import Store
from bayestream.text.documents import Document

_SHARE_OUT = 0.05  # of the examples, at once: the rest must still be today's model


class Without:
    """As many of the examples as fit one batch beside the questions."""

    def __init__(self, store: Store, ids: Sequence[str], questions: Sequence[Request] = ()) -> None:
        requests = [*questions, *(Request(FORGET, key) for key in ids)]
        snapshot = take_snapshot(store, prepare(store.known(), requests), commits=False)
        names = name_vectors(snapshot.reading.featuriser, snapshot.head.settings.labels)
        self._snapshot = snapshot = replace(snapshot, name_vectors=names)
        self._draft = draft = Draft(snapshot, codec.copy_state(snapshot.head.state))
        self.asked = [each.document for each in snapshot.requests if each.action is PREDICT]
        self.served = snapshot.records.served
        self.examples = {
            key: each
            for key, each in snapshot.records.examples.items()
            if draft.label_of(each)
            and not each.digest
            and each.document not in snapshot.reading.refused
        }
        for example in self.examples.values():
            draft.retract(example)

    def scores(self, documents: Sequence[Document]) -> tuple[Scorer, Scores]:
        """Once only."""
        snapshot, draft, schedule = self._snapshot, self._draft, self._draft.schedule
        for document in documents:
            schedule.ask(draft.places[document], "")
        settings = snapshot.head.settings
        scorer = Scorer(
            snapshot, schedule.texts(), settings, draft.state, schedule.labels(), is_exact=True
        )
        scores, asked, _ = schedule.run(scorer.kind)
        return scorer, scores[asked]

    def answers(self, documents: Sequence[Document], least: float | None) -> list[PredictionJson]:
        """Once only."""
        if not documents:
            return []
        scorer, scores = self.scores(documents)
        return make_answers(scorer.rank(scores, MOST_LIKELY, least), scorer.names)


def held_out_answers(
    store: Store, ids: Sequence[str], least: float | None = None
) -> dict[str, tuple[Label, PredictionJson]]:
    """Each example's label, and its answer. `least` is in place of the model's thresholds."""
    size, found = max(round(_SHARE_OUT * store.known().state.totals.documents), 1), {}
    for start in range(0, len(ids), size):
        model = store.retrying(partial(Without, store, ids[start : start + size]))
        answers = model.answers([each.document for each in model.examples.values()], least)
        for (key, example), answer in zip(model.examples.items(), answers, strict=True):
            found[key] = example.label, answer
    return found


def answers_without(
    store: Store, ids: Sequence[str], questions: Sequence[Request]
) -> tuple[int, list[PredictionJson]]:
    """How many of these examples could be taken out, and then the first questions' best labels."""
    model = store.retrying(partial(Without, store, ids, questions))
    return len(model.examples), model.answers(model.asked, 0)
