"""Held entries as a batch of requests."""

from dataclasses import dataclass, replace
from itertools import takewhile

from bayestream.engine.requests import PREDICT
from bayestream.engine.snapshot import Prepared, before_next, prepare
from bayestream.errors import InvalidInput
from bayestream.store.head import Head
from bayestream.stream.entries import SharedStream, parse
from bayestream.stream.inbox import Entry
from bayestream.stream.letter import Letter, is_replayed
from bayestream.stream.messages import Schema


@dataclass(frozen=True)
class Batch:
    entries: list[Entry]  # those that were offered; `prepared` has the requests that fit
    prepared: Prepared

    def taken(self, requests: int) -> list[Entry]:
        """The entries before the first whose request is not among so many."""
        return list(before_next(self.entries, (e.request for e in self.entries), requests))

    def leading_questions(self) -> int:
        """How many requests come before the first that writes."""
        requests = self.prepared.requests
        return len(list(takewhile(lambda each: each.action is PREDICT, requests)))

    def after(self, requests: int) -> "Batch":
        """What is left once so many are done."""
        prepared = replace(self.prepared, requests=self.prepared.requests[requests:])
        done = len(self.taken(requests)) if requests else 0
        return Batch(self.entries[done:], prepared)


def _read(entry: Entry, shared: SharedStream | None, schema: Schema) -> None:
    if shared:
        entry.shared = shared
    elif is_replayed(entry.fields):
        letter = Letter.read(entry.fields)
        entry.fields = letter.fields
        entry.shared = letter.shared
        entry.first_id = letter.entry
    try:
        entry.request = parse(entry.id, entry.fields, entry.shared, schema, entry.first_id)
    except InvalidInput as error:
        entry.problem = error.problem


def make_batch(
    head: Head, entries: list[Entry], shared: SharedStream | None, schema: Schema
) -> Batch:
    for entry in entries:
        if entry.request is None and not entry.problem:
            _read(entry, shared, schema)
    requests = [entry.request for entry in entries if entry.request is not None]
    return Batch(entries, prepare(head, requests))
