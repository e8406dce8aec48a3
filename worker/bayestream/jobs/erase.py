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
from bayestream.engine.snapshot import read_audit
from bayestream.engine.upkeep import merge_every_run
from bayestream.errors import BayestreamError, InvalidInput, UnknownId
from bayestream.operations.inputs import checked_ids
from bayestream.results import EraseReport
from bayestream.store.copies.staging import staging
from bayestream.store.redis import erasures, host, predictions, streams, teaching
from bayestream.store.redis.examples import read_records, scan
from bayestream.store.redis.lease import leased
from bayestream.store.redis.store import RedisStore
from bayestream.store.redis.stream_copies import write_afresh
from bayestream.stream import dead
from bayestream.stream.content import entry_content, strings_in
from bayestream.text.phrases import Phrase
from bayestream.wording import counted

_SHORTEST_SEARCH, _SHORTEST_NAME = 3, 2


@dataclass
class _Traces:
    ids: set[str]
    seen: set[str] = field(default_factory=set)  # the ids that something has
    examples: int = 0
    predictions: int = 0
    backlog: int = 0
    # By the kind of stream, and then by the stream: each entry, with the id that it is about.
    entries: dict[str, dict[str, dict[str, str]]] = field(default_factory=lambda: defaultdict(dict))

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
            f"--containing needs at least {_SHORTEST_SEARCH} characters, "
            f"or {_SHORTEST_NAME} with --whole-words"
        )
    return phrase


def _contents(store: RedisStore) -> Iterator[tuple[str, Iterable[str]]]:
    """Everything that holds users' texts, with its id. It follows a message's own path, so one
    that a worker moves meanwhile is met further on."""
    kinds = streams.kinds(store)

    def on_streams(*wanted: str) -> Iterator[tuple[str, Iterable[str]]]:
        for stream, kind in kinds.items():
            for entry, fields in streams.entries_of(store, stream) if kind in wanted else ():
                yield entry_content(kind, entry, fields)

    yield from on_streams("in")
    for key, kept in predictions.every(store):
        yield key, chain(kept.document.values(), strings_in([kept.meta]))
    yield from ((key, row.document.values()) for key, row in predictions.every_backlog_row(store))
    for key, example, _ in scan(store):
        for document in {each.document for each in history.spelled_out(example)}:
            yield key, document.values() if document else ()
    yield from on_streams("out", "dead")


def _find(store: RedisStore, ids: set[str]) -> _Traces:
    traces = _Traces(ids)
    for stream, kind in streams.kinds(store).items():
        traces.entries[kind][stream] = found = {
            entry: key
            for entry, fields in streams.entries_of(store, stream)
            if (key := entry_content(kind, entry, fields)[0]) in ids
        }
        traces.seen.update(found.values())
    for _, _, records in read_records(store, sorted(ids)):
        traces.examples += sum(bool(example.label) for example in records.examples.values())
        traces.predictions += len(records.answers)
        traces.backlog += sum(not row.is_labelled for row in records.backlog.values())
        traces.seen.update(records.examples, records.answers, records.backlog)
    traces.seen.update(
        ids & store.retrying(lambda: read_audit(store, store.current())).draws.keys()
    )
    return traces


def _out_of_reach(store: RedisStore, is_search: bool) -> list[str]:
    head, notes = store.current(), ["exports and backups that were made before now"]
    if store.other_inputs():
        notes.append("the streams that workers read with --input, which are their producers'")
    if is_search and not head.settings.keep_text:
        notes.append("the words of examples, as their texts are not kept and cannot be searched")
    elif (older := head.state.totals.documents - head.state.examples) > 0:
        remedy = "; `rebuild` drops them" * bool(head.settings.keep_text and head.state.examples)
        notes.append(f"the words of {counted(older, 'older example')}, no longer kept{remedy}")
    return notes


def _plan(
    store: RedisStore, named: set[str], phrase: Phrase | None, without: set[str]
) -> tuple[_Traces, EraseReport]:
    begun, texts = erasures.unfinished(store), dict[str, str]()
    for key, content in _contents(store) if phrase else ():
        if phrase and key not in texts and (around := phrase.found_in(content)):
            texts[key] = around
    if unreached := without - texts.keys():
        raise InvalidInput(f"{min(unreached)} cannot be left out: the search does not find it")
    traces = _find(store, named | (texts.keys() - without) | set(filter(None, begun.values())))
    if unknown := {key for key in named - traces.seen if erasures.digest(key) not in begun}:
        raise UnknownId(f"nothing has the id {', '.join(sorted(unknown))}, so nothing was erased")
    return traces, {
        "ids": sorted(traces.ids),
        "texts": {key: texts[key] for key in sorted(texts.keys() & traces.ids)},
        "examples": traces.examples,
        "predictions": traces.predictions,
        "backlog": traces.backlog,
        "entries": {kind: sum(map(len, each.values())) for kind, each in traces.entries.items()},
        "out_of_reach": _out_of_reach(store, bool(phrase)),
        "dry_run": True,
    }


def _remove(store: RedisStore, staged: RedisStore, traces: _Traces) -> list[str]:
    """Returns what is out of reach."""
    ids, notes = sorted(traces.ids), []
    # First what waits, or a worker would bring it back; last what workers have made of it.
    streams.stop_awaiting(store, ids)
    unread = traces.discard(store, "in")
    if traces.predictions or store.current().exists:  # Or a write would make it, and fix its kind.
        results = run_all(store, [Request(Action.ERASE, key) for key in ids])
        merge_every_run(store)
        if stuck := sum(bool(result.reason) for result in results):
            notes.append(f"the words of {counted(stuck, 'example')} whose text was not kept")
    later = _find(store, traces.ids)
    unread += later.discard(store, "out") + later.discard(store, "dead")
    if unread:
        what = f"{counted(len(unread), 'message')} that another consumer group has yet to read"
        notes.append(f"{what}: erase again once it has")
    predictions.end_reservations(store, ids)
    teaching.forget_texts(store, traces.ids)
    write_afresh(store, staged)

    done = erasures.unfinished(store).keys() - map(erasures.digest, unread)
    erasures.keep_only_digests(store, done)
    if not host.rewrite_files(store):
        notes.append(
            "the server's files: on it and on each replica, run BGREWRITEAOF, "
            "run BGSAVE if it keeps snapshots, and run SLOWLOG RESET"
        )
    erasures.finish(store, done)
    return notes


def erase(
    store: RedisStore,
    ids: Iterable[str],
    containing: str | None,
    whole_words: bool,
    without: Iterable[str],
    dry_run: bool,
) -> EraseReport:
    named, left_out = set(checked_ids(ids)), set(checked_ids(without))
    phrase = None if containing is None else _phrase(containing, whole_words)
    if not (phrase or named or erasures.unfinished(store)):
        raise InvalidInput("give ids, or --containing a text")
    if not (streams.any_exists(store) or erasures.unfinished(store)):
        store.existing()
    if dry_run:
        return _plan(store, named, phrase, left_out)[1]
    with leased(store, "erase") as lease, staging(lease) as staged:
        traces, report = _plan(store, named, phrase, left_out)
        try:
            erasures.begin(store, traces.ids)
            notes = _remove(store, staged, traces) + report["out_of_reach"]
        except BayestreamError as error:
            cause = str(error).rstrip(".")
            error.args = (f"{cause}. The data is not yet gone: run the erase again",)
            raise
    return {**report, "texts": {}, "out_of_reach": notes, "dry_run": False}


def erase_dead_texts(store: RedisStore) -> None:
    """For a model that is to keep no texts."""
    with leased(store, "erase") as lease, staging(lease) as staged:
        dead.remove_texts(store)
        write_afresh(store, staged)
