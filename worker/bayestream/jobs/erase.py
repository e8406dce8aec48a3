"""`erase`: take a person's data out of every key.

Its first step records the ids. Each later step may remove the only text that led to an id, so the
next erase takes up the recorded ones, and all steps are safe to repeat.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain

from bayestream.engine import history
from bayestream.engine.batches import run_all
from bayestream.engine.requests import Action, Request
from bayestream.engine.snapshot import head_and_audit
from bayestream.engine.upkeep import merge_every_run
from bayestream.errors import BayestreamError, InvalidInput, UnknownId
from bayestream.jobs.erase_preview import Preview
from bayestream.jobs.server_files import purge_files
from bayestream.operations.inputs import checked_ids
from bayestream.problems import followed_by, messages, problem
from bayestream.results import EraseReport, Problem
from bayestream.store.copies.staging import staging
from bayestream.store.records import Records
from bayestream.store.redis import erasures, host, predictions, streams, teaching
from bayestream.store.redis.examples import read_records, scan
from bayestream.store.redis.lease import leased
from bayestream.store.redis.store import RedisStore
from bayestream.store.redis.stream_copies import write_afresh
from bayestream.stream import dead
from bayestream.stream.content import ContentReader, entry_id, strings_in
from bayestream.text.documents import Document
from bayestream.text.phrases import Phrase

_SHORTEST_SEARCH = 3
_SHORTEST_NAME = 2


@dataclass
class _Traces:
    ids: set[str]
    seen: set[str] = field(default_factory=set)  # the ids that something has
    documents: set[tuple[str, Document]] = field(default_factory=set)  # each with its id
    examples: int = 0
    predictions: int = 0
    backlog: int = 0
    # By the kind of stream, and then by the stream: each entry, with the id that it is about.
    entries: dict[str, dict[str, dict[str, str]]] = field(default_factory=lambda: defaultdict(dict))

    @property
    def texts(self) -> set[tuple[str, str]]:
        return {(key, document.text) for key, document in self.documents}

    def discard(self, store: RedisStore, kind: str) -> list[str]:
        """Returns the id of each entry that another consumer group still needs."""
        return [
            found[entry]
            for stream, found in self.entries[kind].items()
            for entry in streams.discard(store, stream, list(found))
        ]


def _phrase(containing: str, whole_words: bool) -> Phrase:
    phrase = Phrase(containing, whole_words)
    shortest = _SHORTEST_NAME if whole_words or phrase.is_unspaced else _SHORTEST_SEARCH
    if len(phrase.text.strip()) < shortest:
        raise InvalidInput(
            problem("search_too_short", shortest=_SHORTEST_SEARCH, shortest_word=_SHORTEST_NAME)
        )
    return phrase


def _contents(store: RedisStore) -> Iterator[tuple[str, Iterable[str]]]:
    """Everything that holds users' texts, with its id. It follows a message's own path, so one
    that a worker moves meanwhile is met further on."""
    kinds = streams.kinds(store)
    reader = ContentReader(store.current())

    def on_streams(*wanted: str) -> Iterator[tuple[str, Iterable[str]]]:
        for stream, kind in kinds.items():
            if kind not in wanted:
                continue
            for entry, fields in streams.entries_of(store, stream):
                content = reader.read(kind, entry, fields)
                yield content.id, content.strings

    yield from on_streams("in")
    for key, kept in predictions.every(store):
        yield key, chain(kept.document.values(), strings_in([kept.meta]))
    yield from ((key, row.document.values()) for key, row in predictions.every_backlog_row(store))
    for key, example, _ in scan(store):
        for document in {each.document for each in history.spelled_out(example)}:
            yield key, document.values() if document else ()
    yield from on_streams("out", "dead")


def _search(store: RedisStore, phrase: Phrase, preview: Preview) -> tuple[set[str], dict[str, str]]:
    """The ids that it leads to, and for each that has the phrase, the words around it."""
    shown: set[str] = set()
    places: dict[str, str] = {}
    for key, content in _contents(store):
        if key not in places and (around := phrase.found_in(content)):
            places[key] = around
        elif preview.showed(key):  # It may have been answered since, which leaves only its `meta`.
            shown.add(key)
    return shown | places.keys(), places


def _documents_in(records: Records) -> Iterator[tuple[str, Document]]:
    yield from ((key, kept.document) for key, kept in records.answers.items())
    yield from ((key, row.document) for key, row in records.backlog.items())
    for key, example in records.examples.items():
        for labelling in history.spelled_out(example):
            if labelling.document:
                yield key, labelling.document


def _find(store: RedisStore, ids: set[str]) -> _Traces:
    traces = _Traces(ids)
    reader = ContentReader(store.current())
    for stream, kind in streams.kinds(store).items():
        found = traces.entries[kind][stream] = {}
        for entry, fields in streams.entries_of(store, stream):
            if (key := entry_id(kind, entry, fields)) in ids:
                found[entry] = key
                traces.documents.add((key, reader.read(kind, entry, fields).document))
        traces.seen.update(found.values())
    for _, _, records in read_records(store, sorted(ids)):
        traces.examples += sum(bool(example.label) for example in records.examples.values())
        traces.predictions += len(records.answers)
        traces.backlog += sum(not row.is_labelled for row in records.backlog.values())
        traces.seen.update(records.examples, records.answers, records.backlog)
        traces.documents.update(_documents_in(records))
    _, audit = head_and_audit(store)
    traces.seen.update(ids & audit.draws.keys())
    return traces


def _out_of_reach(store: RedisStore, is_search: bool) -> list[Problem]:
    head = store.current()
    left = [problem("left_in_exports")]
    if store.other_inputs():
        left.append(problem("left_in_shared_streams"))
    if is_search and not head.settings.keep_text:
        left.append(problem("left_in_counts.unsearchable"))
    elif (older := head.state.totals.documents - head.state.examples) > 0:
        can_rebuild = head.settings.keep_text and head.state.examples
        key = "left_in_counts.until_rebuild" if can_rebuild else "left_in_counts.older"
        left.append(problem(key, count=older))
    return left


def _plan(
    store: RedisStore, named: set[str], phrase: Phrase | None, without: set[str], preview: Preview
) -> tuple[_Traces, EraseReport]:
    begun = erasures.unfinished(store)
    found, places = _search(store, phrase, preview) if phrase else (set(), {})
    for key in sorted(without - found):
        if not (preview.showed(key) or preview.left_out(key)):
            raise InvalidInput(problem("not_in_search", id=key))
    begun_ids = {key for key in begun.values() if key}
    traces = _find(store, named | (found - without) | begun_ids)
    unknown = [
        key
        for key in sorted(named - traces.seen)
        if not (erasures.digest(key) in begun or preview.showed(key))
    ]
    if unknown and not host.is_only_in_files(store):
        raise UnknownId(problem("unknown_id.erase", ids=unknown))
    preview.require_shown(traces.ids, traces.texts)
    left = _out_of_reach(store, is_search=bool(phrase))
    return traces, {
        "ids": sorted(traces.ids),
        "texts": {key: places[key] for key in sorted(places.keys() & traces.ids)},
        "examples": traces.examples,
        "predictions": traces.predictions,
        "backlog": traces.backlog,
        "entries": {kind: sum(map(len, each.values())) for kind, each in traces.entries.items()},
        "out_of_reach": messages(left),
        "problems": left,
        "version": preview.version(traces.ids, traces.texts, without),
        "dry_run": True,
    }


def _remove(store: RedisStore, staged: RedisStore, traces: _Traces) -> list[Problem]:
    """Returns what is out of reach."""
    ids = sorted(traces.ids)
    left = []
    # First what waits, or a worker would bring it back; last what workers have made of it.
    streams.stop_awaiting(store, ids)
    unread = traces.discard(store, "in")
    if traces.predictions or store.current().exists:  # Or a write would make it, and fix its kind.
        results = run_all(store, [Request(Action.ERASE, key) for key in ids])
        merge_every_run(store)
        if stuck := sum(bool(result.problem) for result in results):
            left.append(problem("left_in_counts.no_text", count=stuck))
    later = _find(store, traces.ids)
    unread += later.discard(store, "out") + later.discard(store, "dead")
    if unread:
        left.append(problem("left_unread", count=len(unread)))
    predictions.end_reservations(store, ids)
    teaching.forget_texts(store, traces.ids)
    write_afresh(store, staged)

    done = erasures.unfinished(store).keys() - map(erasures.digest, unread)
    erasures.keep_only_digests(store, done)
    left += purge_files(store)
    erasures.finish(store, done)
    return left


@dataclass(frozen=True, kw_only=True)
class EraseScope:
    """What the user asked to erase."""

    ids: Iterable[str]
    containing: str | None
    whole_words: bool
    without: Iterable[str]


def erase(store: RedisStore, scope: EraseScope, version: str | None, dry_run: bool) -> EraseReport:
    named = set(checked_ids(scope.ids))
    left_out = set(checked_ids(scope.without))
    phrase = None if scope.containing is None else _phrase(scope.containing, scope.whole_words)
    preview = Preview(version, phrase, scope.whole_words)
    has_work_left = bool(erasures.unfinished(store)) or host.is_only_in_files(store)
    if not (phrase or named or has_work_left):
        raise InvalidInput(problem("nothing_to_erase"))
    if not (streams.any_exists(store) or has_work_left):
        store.existing()
    if dry_run:
        return _plan(store, named, phrase, left_out, preview)[1]
    with leased(store, "erase") as lease, staging(lease) as staged:
        traces, report = _plan(store, named, phrase, left_out, preview)
        try:
            erasures.begin(store, traces.ids)
            erasures.keep_out(store, traces.ids, traces.documents)
            left = _remove(store, staged, traces) + report["problems"]
        except BayestreamError as error:
            # The same error goes on, since its class tells the caller whether to retry.
            error.problem = followed_by(error.problem, problem("unfinished_erase.interrupted"))
            error.args = (error.problem["message"],)
            raise
    return {
        **report,
        "texts": {},
        "out_of_reach": messages(left),
        "problems": left,
        "version": "",
        "dry_run": False,
    }


def erase_dead_texts(store: RedisStore) -> None:
    """For a model that is to keep no texts."""
    with leased(store, "erase") as lease, staging(lease) as staged:
        dead.remove_texts(store)
        write_afresh(store, staged)
        purge_files(store)
