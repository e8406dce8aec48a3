"""Held entries to a batch of requests, and its results to what a commit delivers."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import takewhile

from bayestream.engine.requests import PREDICT, Outcome, Result
from bayestream.engine.snapshot import Prepared, before_next, prepare
from bayestream.errors import InvalidInput
from bayestream.store import codec
from bayestream.store.head import Head
from bayestream.store.keys import Keys
from bayestream.store.writes import Command, Write
from bayestream.stream.dead import letter_fields
from bayestream.stream.inbox import Entry
from bayestream.stream.messages import Schema, SharedStream, parse


@dataclass(frozen=True)
class Batch:
    entries: list[Entry]  # those that were offered; `prepared` has the requests that fit
    prepared: Prepared

    def taken(self, requests: int) -> list[Entry]:
        """The entries before the first whose request is not among so many."""
        return list(before_next(self.entries, (e.request for e in self.entries), requests))

    def leading_questions(self) -> int:
        """How many requests come before the first that writes."""
        return sum(
            1 for _ in takewhile(lambda each: each.action is PREDICT, self.prepared.requests)
        )

    def after(self, requests: int) -> "Batch":
        """What is left once so many are done."""
        prepared = replace(self.prepared, requests=self.prepared.requests[requests:])
        return Batch(self.entries[len(self.taken(requests)) if requests else 0 :], prepared)


def make_batch(
    head: Head, entries: list[Entry], shared: SharedStream | None, schema: Schema
) -> Batch:
    for entry in entries:
        if entry.request is None and not entry.reason:
            try:
                entry.request = parse(entry.id, entry.fields, shared, schema)
            except InvalidInput as error:
                entry.reason = str(error)
    requests = [entry.request for entry in entries if entry.request is not None]
    return Batch(entries, prepare(head, requests))


class Outcomes:
    """What becomes of each entry of a batch."""

    def __init__(
        self, keys: Keys, shared: SharedStream | None, entries: list[Entry], results: list[Result]
    ) -> None:
        self.finished: list[str] = []
        self.deferred: list[Entry] = []
        self.predictions: list[bytes] = []
        self.writes: list[Write] = []
        names: list[str] = []
        following, deferred = iter(results).__next__, Outcome.DEFERRED
        for entry in entries:
            request = entry.request
            result = Result(Outcome.REFUSED, entry.reason) if request is None else following()
            if result.outcome is deferred:
                self.deferred.append(entry)
                continue
            self.finished.append(entry.id)
            if result.reason:
                letter = letter_fields(entry, result.reason, shared)
                self.writes.append(Write(Command.ADD_ENTRY, keys.dead, ["*", *letter]))
                names.append("dead")
            elif request is not None and (answer := result.answer):
                if request.meta is not None:
                    answer["meta"] = request.meta
                if request.is_kept:  # Its id is the producer's, and may be used again.
                    answer["entry"] = entry.id
                self.predictions.append(codec.encode(answer))
                names.append("declined" if "reason" in answer else result.outcome)
            else:
                names.append(result.outcome)
        self.counts = Counter({str(name): count for name, count in Counter(names).items()})
        self.writes += (
            Write(Command.INCREASE_FIELD, keys.stats, each) for each in self.counts.items()
        )
