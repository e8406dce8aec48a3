"""Scoring a model on labelled rows, and trying settings on a model in memory."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from xxhash import xxh3_64_intdigest

from bayestream.engine.batches import run_all
from bayestream.engine.featurisers import first_state
from bayestream.engine.requests import LEARN, PREDICT, Request
from bayestream.engine.scorer import Scorer, scorers, threshold_in_force
from bayestream.errors import InvalidInput
from bayestream.model.labels import LabelNames
from bayestream.model.settings import MOST_LABELS, Settings
from bayestream.operations.inputs import in_batches
from bayestream.operations.lifecycle import adopt
from bayestream.operations.seeding.spool import shuffle_keys
from bayestream.problems import problem
from bayestream.quality.evaluation import Evaluation
from bayestream.quality.set_evaluation import SetEvaluation
from bayestream.store.change import Change
from bayestream.store.head import State
from bayestream.store.in_memory import MemoryStore
from bayestream.store.records import REPORT
from bayestream.store.store import Store
from bayestream.text.documents import Document, Labelled
from bayestream.text.parts import likely_words
from bayestream.text.passages import sources_of
from bayestream.text.tags import names_in

FOLDS = 5


def in_seeding_order(rows: Sequence[Labelled], settings: Settings) -> list[Labelled]:
    key = shuffle_keys()
    return list(rows) if settings.window else sorted(rows, key=lambda _: key())


def _fold_of(document: Document) -> int:
    text, *fields = (" ".join(likely_words(each).split()) for each in sources_of(document))
    words = " | ".join(each for each in [*fields, text] if each)
    return xxh3_64_intdigest(words.casefold().encode()) % FOLDS


def folds_of(rows: Sequence[Labelled]) -> Iterator[tuple[list[Labelled], list[int]]]:
    """Each fold's rows to learn, and the places of those to judge. A text's copies share one."""
    folds = [_fold_of(row.document) for row in rows]
    for fold in range(FOLDS):
        others = [row for row, own in zip(rows, folds, strict=True) if own != fold]
        if len(others) < len(rows) and len({row.label for row in others}) > 1:
            yield others, [place for place, own in enumerate(folds) if own == fold]


def trained(
    settings: Settings,
    rows: Sequence[Labelled],
    like: State | None = None,
    names: LabelNames | None = None,
    *,
    is_in_time_order: bool = False,
) -> MemoryStore:
    """A model in memory that has learned the rows as `seed` would teach them.

    It reads texts by the newest rules, or else as the model that it is to be `like` does.
    `names` are those of the model whose examples these are, which tell what each was asked about.
    """

    def start(change: Change) -> None:
        state = State.first(settings) if like else first_state(settings)
        if like:
            state.word_rules = like.word_rules
            state.token_pattern = like.token_pattern
            state.encoder = like.encoder
            state.subject = like.subject
        if settings.multi_label:
            state.names = copy.deepcopy(names or state.names)
            state.names.add_all(name for row in rows for name in names_in(row.label))
        change.state = state
        adopt(change, replace(settings, max_labels=MOST_LABELS))

    if len({row.label for row in rows}) < 2:
        raise InvalidInput(problem("too_few_labels_to_try"))
    store = MemoryStore()
    store.update(start)
    requests = [
        Request(
            LEARN,
            str(n),
            row.document,
            row.label,
            is_from_file=True,
            rank=REPORT,
            vector=row.vector,
            asked=row.asked,
        )
        for n, row in enumerate(rows if is_in_time_order else in_seeding_order(rows, settings))
    ]
    run_all(store, requests)
    return store


def scored(
    store: Store, rows: Iterable[Labelled], variants: Sequence[Settings] = ()
) -> Iterator[tuple[list[Labelled], list[Scorer]]]:
    """Some rows at a time, with a scorer for the model's settings or for each variant of them."""
    for batch in in_batches(rows):
        questions = [Request(PREDICT, "", row.document, vector=row.vector) for row in batch]
        yield from ((batch[taken], found) for taken, found in scorers(store, questions, variants))


def evaluation_of(settings: Settings, state: State) -> Evaluation | SetEvaluation:
    threshold = threshold_in_force(settings, state)
    return SetEvaluation(threshold) if settings.multi_label else Evaluation(threshold)


def score(
    store: Store, rows: Iterable[Labelled], variants: Sequence[Settings] = ()
) -> list[Evaluation | SetEvaluation]:
    """One evaluation, or one for each variant of the settings that the same counts can serve."""
    head = store.current()
    evaluations = [evaluation_of(each, head.state) for each in variants or [head.settings]]
    for some, found in scored(store, rows, variants):
        for evaluation, scorer in zip(evaluations, found, strict=True):
            evaluation.add(some, scorer.names, scorer.scores(), scorer.thresholds())
    return evaluations
