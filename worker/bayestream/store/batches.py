"""Requests in, one transaction out. The worker, seeding and direct commands all come this way."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from bayestream.model.answers import DEFAULT_TOP, NOT_READY, make_answers, make_guesses
from bayestream.model.explain import explain
from bayestream.model.kind import Kind, Scores
from bayestream.model.schedule import Schedule
from bayestream.store.examples import Examples, KeptAnswer
from bayestream.store.ledger import Ledger
from bayestream.store.ranks import direct_ranks
from bayestream.store.replica import Conflict
from bayestream.store.requests import FORGET, LABEL, LEARN, PREDICT, Request
from bayestream.store.store import BATCH_SIZE, Prepared, Store
from bayestream.store.transaction import Hook, Transaction
from bayestream.store.upkeep import settle


@dataclass(frozen=True)
class Asking:
    """How to answer; the model's own threshold applies unless one is given."""

    top: int = DEFAULT_TOP
    min_confidence: float | None = None
    explain: bool = False


def prepare(store: Store, requests: Sequence[Request]) -> Prepared:
    """The features that these need, unless their ids turn out to be known."""
    readings = [(each.text, each.action == LEARN) for each in requests if each.text]
    return Prepared(store.featuriser, readings, store.featuriser.read(readings))


def fitting(store: Store, requests: Sequence[Request]) -> int:
    """How many of these make one batch. Never none."""
    budget = store.batch_bytes
    # The window is applied after each batch, so no prediction sees it more than a tenth too full.
    window = store.replica.head.settings.window
    changes = window // 10 + 1 if window else BATCH_SIZE
    for count, request in enumerate(requests):
        budget -= len(request.text)
        changes -= request.action != PREDICT
        if count == BATCH_SIZE or (budget < 0 and count):
            return count
        if not changes:
            return count + 1
    return len(requests)


@dataclass
class _Records:
    count: int  # of the requests that they serve
    examples: dict[str, bytes] = field(default_factory=dict)
    answers: dict[str, bytes] = field(default_factory=dict)
    direct_ranks: list[str] | None = None


def _read_records(store: Store, requests: Sequence[Request], patience: float) -> _Records:
    """Take the turn, and read the records of as many requests as fit in a batch."""
    ids = [request.id for request in requests if request.action != PREDICT]
    late = [request.id for request in requests if request.action == LABEL]
    budget = store.batch_bytes
    look = store.replica.wait_for_turn(
        patience, examples=ids, answers=late, budget=budget, clock=not requests[0].rank
    )
    examples, answers = (
        {key: data for key, data in zip(keys, found, strict=False) if data}
        for keys, found in ((ids, look.examples), (late, look.answers))
    )
    count = len(requests)
    if sum(map(len, look.examples)) + sum(map(len, look.answers)) > budget:
        # The script stops reading only past the budget, so this cut comes no later than its own.
        for index, request in enumerate(requests):
            budget -= len(examples.get(request.id, b"")) if request.action != PREDICT else 0
            budget -= len(answers.get(request.id, b"")) if request.action == LABEL else 0
            if budget < 0:
                count = index + 1
                break
    version = store.replica.head.version
    ranks = direct_ranks(look.now, look.last_entry, version, count) if look.now else None
    return _Records(count, examples, answers, ranks)


@contextmanager
def draft(
    store: Store,
    requests: Sequence[Request],
    asking: Asking,
    *,
    horizon: str | None = None,
    patience: float = 1.0,
    prepared: Prepared | None = None,
    when_read: Hook = None,
) -> Iterator[tuple[Transaction, int]]:
    """Work out a batch, and yield its transaction, not yet committed, and how many it took.

    Each request taken has its outcome, which stands once the transaction has committed.
    """
    requests = requests[: fitting(store, requests)]
    writes = any(request.action != PREDICT for request in requests)
    featuriser = store.featuriser
    records = _Records(len(requests))
    if writes:
        if not prepared and all(request.text for request in requests):
            prepared = prepare(store, requests)  # Before the turn, which others may wait for.
        records = _read_records(store, requests, patience)
    with Transaction(store, has_turn=writes) as transaction:
        if store.featuriser is not featuriser or (
            transaction.settings.window and fitting(store, requests) < len(requests)
        ):
            raise Conflict
        examples = Examples(records.examples)
        answers = {key: KeptAnswer.unpack(data) for key, data in records.answers.items()}
        ledger = Ledger(transaction, examples, answers, horizon)
        ranks = records.direct_ranks or [request.rank for request in requests[: records.count]]
        for request, rank in zip(requests, ranks, strict=False):
            request.reason = ""  # from a draft that did not commit
            ledger.take(request, rank)

        kind, asked, taught = transaction.run(ledger.schedule, prepared, when_read)
        threshold = asking.min_confidence
        threshold = transaction.settings.min_confidence if threshold is None else threshold
        _answer(transaction, ledger, kind, asked, asking, threshold)
        if writes:
            _record_quality(transaction, ledger, make_guesses(taught, kind.space.labels, threshold))
            examples.save(transaction, store.keys)
            transaction.frees_memory = all(request.action == FORGET for request in requests)
        yield transaction, records.count


def _answer(
    transaction: Transaction,
    ledger: Ledger,
    kind: Kind,
    scores: Scores,
    asking: Asking,
    threshold: float,
) -> None:
    settings = transaction.settings
    may_keep = settings.keep_text and settings.keep_predictions
    answers = make_answers(scores, kind.space.labels, asking.top, threshold)
    for (request, kept), answer in zip(ledger.asked, answers, strict=True):
        answer["id"] = request.id or None
        request.answer = answer
        if kept:
            kept.given = None if answer.get("reason") == NOT_READY else answer["label"] or ""
            kept.best = next(iter(answer["probabilities"]), None)
            kept.confidence = answer["confidence"]
            if may_keep:
                transaction.kept_answers[request.id] = kept.pack()
    if asking.explain:
        for text, answer in enumerate(answers):
            answer |= explain(kind, text)


def _record_quality(transaction: Transaction, ledger: Ledger, guesses: list[str | None]) -> None:
    pairs = [*zip(ledger.lesson_labels, guesses, strict=True)]
    pairs += [(label, answer.given) for label, answer in ledger.late_labels]
    quality = transaction.state.quality
    quality.record([(label, guess) for label, guess in pairs if label and guess is not None])
    quality.keep_only(transaction.state.totals.labels())


def apply(store: Store, requests: Sequence[Request], asking: Asking) -> None:
    """Carry out direct requests, a batch at a time. Each then has its outcome."""
    done = 0
    while done < len(requests):
        try:
            with draft(store, requests[done : done + BATCH_SIZE], asking) as (transaction, count):
                if transaction.changes_model:
                    transaction.commit()
        except Conflict:
            continue
        done += count
        if transaction.changes_model:
            settle(store)


def score(store: Store, texts: Sequence[str]) -> tuple[list[str], Scores]:
    """The labels by slot, and raw scores, for texts that fit in one batch."""
    schedule = Schedule()
    for text in texts:
        schedule.ask(text)
    while True:
        with suppress(Conflict):
            kind, scores, _ = Transaction(store, has_turn=False).run(schedule)
            return kind.space.labels, scores
