"""`erase`: take a person's data out of every key."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import orjson

from bayestream.engine import history
from bayestream.engine.batches import run_all
from bayestream.engine.requests import Action, Request, Result
from bayestream.engine.snapshot import read_audit
from bayestream.engine.upkeep import merge_every_run
from bayestream.errors import InvalidInput, UnknownId
from bayestream.results import EraseReport
from bayestream.store.copies.staging import staging
from bayestream.store.redis import host, predictions, streams
from bayestream.store.redis.examples import read_records, scan
from bayestream.store.redis.lease import leased
from bayestream.store.redis.store import RedisStore
from bayestream.stream import dead
from bayestream.stream.entries import Fields, envelope, pairs
from bayestream.text.limits import check_id
from bayestream.wording import counted

_SHORTEST_SEARCH = 3
_NOT_CONTENT = ("id", "label", "by", "op", "at", "reply_to")
_OF_AN_ANSWER = ("entry", "confidence", "probabilities", "reason", "error")


def _strings(values: list[Any]) -> Iterator[str]:
    """Empties the list. It does not recurse, as a message may be nested to any depth."""
    while values:
        value = values.pop()
        if isinstance(value, dict):
            values += [*value, *value.values()]
        elif isinstance(value, list):
            values += value
        elif value is not None:
            yield str(value)


def _named_values(fields: Fields, payload: str) -> Iterator[tuple[str, Any]]:
    """With the escapes of the field that holds JSON undone."""
    for name, value in pairs(fields):
        with suppress(orjson.JSONDecodeError):
            if name == payload.encode() and isinstance(data := orjson.loads(value), dict):
                yield from data.items()
                continue
        yield name.decode(errors="replace"), value.decode(errors="replace")


def _entry_content(kind: str, entry: str, fields: Fields) -> tuple[str, Iterator[str]]:
    """The id that an entry is about, and all that its sender wrote."""
    shared = None
    if kind == "dead" or dead.is_replayed(fields):
        letter = dead.Letter.read(fields)
        entry, fields, shared = letter.entry or entry, letter.fields, letter.shared
    values = list(_named_values(fields, (shared and shared.payload) or "data"))
    named, left_out = dict(values), _NOT_CONTENT + _OF_AN_ANSWER * (kind == "out")
    given = (envelope(fields, shared) if shared else named).get("id")
    content = [value for name, value in values if name not in left_out]
    if isinstance(raw := named.get("raw_mail"), str):
        from bayestream.files.mail import read_mail

        with suppress(InvalidInput):
            mail = read_mail(dict(pairs(fields)).get(b"raw_mail") or raw.encode())
            content += mail.document.values()
            if given is None and named.get("label"):
                given = mail.id
    return str(given) if isinstance(given, str | int) and given != "" else entry, _strings(content)


@dataclass
class _Traces:
    ids: set[str]
    seen: set[str] = field(default_factory=set)  # the ids that something has
    examples: int = 0
    predictions: int = 0
    # By the kind of stream, and then by the stream.
    entries: dict[str, dict[str, list[str]]] = field(default_factory=lambda: defaultdict(dict))

    def discard(self, store: RedisStore, kind: str) -> int:
        """Returns how many entries another consumer group still needs."""
        return sum(streams.discard(store, *each) for each in self.entries[kind].items())


def _ids_containing(store: RedisStore, folded: str) -> Iterator[str]:
    for key, example, _ in scan(store):
        if any(
            each.document and each.document.contains(folded)
            for each in history.spelled_out(example)
        ):
            yield key
    yield from (key for key, kept in predictions.every(store) if kept.document.contains(folded))
    for stream, kind in streams.kinds(store).items():
        for entry, fields in streams.entries_of(store, stream):
            about, content = _entry_content(kind, entry, fields)
            if any(folded in text.casefold() for text in content):
                yield about


def _find(store: RedisStore, ids: set[str]) -> _Traces:
    traces = _Traces(ids)
    for stream, kind in streams.kinds(store).items():
        found = {
            entry: key
            for entry, fields in streams.entries_of(store, stream)
            if (key := _entry_content(kind, entry, fields)[0]) in ids
        }
        traces.entries[kind][stream] = list(found)
        traces.seen.update(found.values())
    for _, _, records in read_records(store, sorted(ids)):
        traces.examples += sum(bool(example.label) for example in records.examples.values())
        traces.predictions += len(records.answers)
        traces.seen.update(records.examples, records.answers)
    traces.seen.update(
        ids & store.retrying(lambda: read_audit(store, store.current())).draws.keys()
    )
    return traces


def _remove_records(store: RedisStore, ids: Sequence[str]) -> list[Result]:
    results = run_all(store, [Request(Action.ERASE, key) for key in ids])
    merge_every_run(store)
    return results


def _remove(store: RedisStore, traces: _Traces) -> list[str]:
    """Returns what is out of reach."""
    ids = sorted(traces.ids)
    # First what waits, or a worker would bring it back; last what workers have made of it.
    streams.stop_awaiting(store, ids)
    left = traces.discard(store, "in")
    # A write would create the model, and so fix its kind.
    results = _remove_records(store, ids) if traces.predictions or store.current().exists else []
    later = _find(store, traces.ids)
    left += later.discard(store, "out") + later.discard(store, "dead")
    predictions.end_reservations(store, ids)
    unread = f"{counted(left, 'message')} that another consumer group has yet to read"
    notes = [f"{unread}: erase again once it has"] * bool(left)
    if stuck := sum(bool(result.reason) for result in results):
        notes.append(f"the words of {counted(stuck, 'example')} whose text was not kept")
    return notes


def erase(
    store: RedisStore, ids: Sequence[str], containing: str | None, dry_run: bool
) -> EraseReport:
    named = set(map(check_id, ids))
    if containing is None and not named:
        raise InvalidInput("give ids, or --containing a text")
    if containing is not None and len(containing.strip()) < _SHORTEST_SEARCH:
        raise InvalidInput(f"--containing needs at least {_SHORTEST_SEARCH} characters")
    head = store.current()
    if not streams.any_exists(store):
        store.existing()
    found = set(_ids_containing(store, containing.casefold())) if containing else set()
    traces = _find(store, named | found)
    if unknown := named - traces.seen:
        raise UnknownId(f"nothing has the id {', '.join(sorted(unknown))}, so nothing was erased")

    notes = ["exports and backups that were made before now"]
    if store.other_inputs():
        notes.append("the streams that workers read with --input, which are their producers'")
    if containing and not head.settings.keep_text:
        notes.append("the words of examples, as their texts are not kept and cannot be searched")
    elif (older := head.state.totals.documents - head.state.examples) > 0:
        remedy = "; `rebuild` drops them" * bool(head.settings.keep_text and head.state.examples)
        notes.append(f"the words of {counted(older, 'older example')}, no longer kept{remedy}")
    if not dry_run:
        with leased(store, "erase") as lease, staging(lease) as staged:
            notes = _remove(store, traces) + notes
            streams.write_afresh(store, staged)
        if not host.rewrite_files(store):
            notes.append(
                "the server's files: on it and on each replica, run BGREWRITEAOF, "
                "run BGSAVE if it keeps snapshots, and run SLOWLOG RESET"
            )
    return {
        "ids": sorted(traces.ids),
        "examples": traces.examples,
        "predictions": traces.predictions,
        "entries": {kind: sum(map(len, each.values())) for kind, each in traces.entries.items()},
        "out_of_reach": notes,
        "dry_run": dry_run,
    }


def erase_dead_texts(store: RedisStore) -> None:
    """For a model that is to keep no texts."""
    with leased(store, "erase") as lease, staging(lease) as staged:
        dead.remove_texts(store)
        streams.write_afresh(store, staged)
