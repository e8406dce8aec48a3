"""The rules for ids: what each request does to the examples, and so to the counts."""

from collections import defaultdict
from dataclasses import replace

from bayestream.model.schedule import Schedule
from bayestream.store import requests
from bayestream.store.examples import Example, Examples, KeptAnswer, digest_of
from bayestream.store.requests import Request
from bayestream.store.transaction import Transaction

_NO_TEXT = "its text was not kept (--no-keep-text), so it cannot be taken out of the counts"


class Ledger:
    def __init__(
        self,
        transaction: Transaction,
        examples: Examples,
        answers: dict[str, KeptAnswer],
        horizon: str | None,
    ) -> None:
        """`horizon` is the rank of the oldest entry that is pending outside this batch."""
        self._transaction = transaction
        self._settings = transaction.settings
        self._examples = examples
        self._answers = answers
        self._horizon = horizon
        self._documents = defaultdict(
            int, {name: each.documents for name, each in transaction.state.totals.labels().items()}
        )
        self.schedule = Schedule()
        self.asked: list[tuple[Request, KeptAnswer | None]] = []
        # One for each lesson; None if it does not count towards live quality.
        self.lesson_labels: list[str | None] = []
        self.late_labels: list[tuple[str, KeptAnswer]] = []

    def take(self, request: Request, rank: str) -> None:
        if request.action == requests.PREDICT:
            return self._predict(request, rank)
        old = self._examples.get(request.id)
        if old and not request.rank:
            rank = max(rank, old.rank)  # A direct command is the latest, even if a clock went back.
        if old and old.rank > rank:
            return self._outranked(request, rank, old)
        if request.action == requests.LEARN:
            return self._put(request, request.text, rank, rank, old, scored=True)
        if request.action == requests.LABEL:
            return self._label(request, rank, old)
        return self._forget(request, rank, old)

    def _predict(self, request: Request, rank: str) -> None:
        kept = None
        if request.keeps_text:
            kept = self._answers[request.id] = KeptAnswer(request.text, rank)
            self._transaction.unkept_answers.discard(request.id)
        self.schedule.ask(request.text)
        self.asked.append((request, kept))
        request.outcome = requests.PREDICTED

    def _outranked(self, request: Request, rank: str, old: Example) -> None:
        request.outcome = requests.UNCHANGED
        if request.action == requests.LEARN and old.label and old.text_rank < rank:
            # The later entry only gave a label; in stream order it would have had this text.
            relabel = replace(request, label=old.label)
            self._put(relabel, request.text, old.rank, rank, old, scored=False)
            request.outcome, request.reason = relabel.outcome, relabel.reason

    def _put(
        self,
        request: Request,
        text: str,
        rank: str,
        text_rank: str,
        old: Example | None,
        scored: bool,
    ) -> None:
        label = request.label
        old = old if old and old.label else None
        same_text = old is not None and old.has_text(text)
        if old and same_text and old.label == label:
            return self._repeat(request, old, rank, text_rank)
        if old and not old.text:
            if not same_text:
                return self._refuse(request, f"the id has another text, and {_NO_TEXT}")
            old.text = text
        if label not in self._documents and len(self._documents) >= self._settings.max_labels:
            return self._refuse(
                request,
                f"the model is at its limit of {self._settings.max_labels:,} labels; "
                "raise it with `configure --max-labels`",
            )
        if old:
            self._retract(old)
        digest = "" if self._settings.keep_text else digest_of(text)
        example = Example(text, label, {}, rank, rank, text_rank, digest)
        self._examples.changed[request.id] = example
        self._documents[label] += 1
        self.schedule.teach(example)
        self.lesson_labels.append(label if scored and not same_text else None)
        request.outcome = requests.REPLACED if old else requests.LEARNED
        return None

    def _repeat(self, request: Request, old: Example, rank: str, text_rank: str) -> None:
        old.rank, old.text_rank = rank, text_rank
        self._examples.changed[request.id] = old
        request.outcome = requests.UNCHANGED

    def _retract(self, old: Example) -> None:
        self.schedule.retract(old)
        self._documents[old.label] -= 1
        if not self._documents[old.label]:
            del self._documents[old.label]

    def _label(self, request: Request, rank: str, old: Example | None) -> None:
        answer = self._answers.get(request.id)
        if answer and (old is None or answer.rank > old.text_rank):
            self._put(request, answer.text, rank, answer.rank, old, scored=False)
            if request.outcome != requests.REFUSED:
                self.late_labels.append((request.label, answer))
        elif old is None or not old.label:
            self._unknown(request)
        elif old.label == request.label:
            self._repeat(request, old, rank, old.text_rank)
        elif old.digest:
            self._refuse(request, f"{_NO_TEXT}; send the text with the new label")
        else:
            self._put(request, old.text, rank, old.text_rank, old, scored=False)

    def _forget(self, request: Request, rank: str, old: Example | None) -> None:
        if old is None or not (old.label or request.rank):
            return self._unknown(request)
        if old.digest:
            return self._refuse(request, _NO_TEXT)
        if old.label:
            self._retract(old)
        self._examples.changed[request.id] = Example("", "", {}, rank, rank, rank)
        self._answers.pop(request.id, None)
        self._transaction.unkept_answers.add(request.id)
        request.outcome = requests.FORGOTTEN if old.label else requests.UNCHANGED
        return None

    def _refuse(self, request: Request, reason: str) -> None:
        request.outcome, request.reason = requests.REFUSED, reason

    def _unknown(self, request: Request) -> None:
        if self._horizon and self._horizon < request.rank:
            request.outcome = requests.DEFERRED
            return
        settings = self._settings
        kept = f"the latest {settings.window or settings.keep_examples:,} learned examples"
        if not settings.keep_text:
            kept += ", without their texts, and no predicted messages (--no-keep-text)"
        elif request.action == requests.LABEL:
            kept += (
                f", and the latest {settings.keep_predictions:,} predicted messages "
                "whose producer gave them an id"
            )
        if not request.rank:
            kept += ". A message that still waits on the stream is not known yet"
        request.outcome = requests.UNKNOWN
        request.reason = f"unknown, forgotten or expired id: the model keeps {kept}"
