"""`erase`: take a person's data out of every key."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import orjson

from bayestream.engine import history
from bayestream.engine.batches import run_all
from bayestream.engine.requests import Action, Request
from bayestream.engine.upkeep import settle
from bayestream.errors import InvalidInput, UnknownId
from bayestream.model.limits import check_id
from bayestream.operations.examples import read_records, scan
from bayestream.operations.review import stored_audit
from bayestream.results import EraseReport
from bayestream.store import formats, merging
from bayestream.store.change import Change
from bayestream.store.in_redis import RedisStore
from bayestream.store.lease import leased
from bayestream.store.staging import staging
from bayestream.stream.entries import entries_of
from bayestream.stream.messages import Fields, pairs
from bayestream.wording import counted

_SHORTEST_SEARCH = 3
_ENTRIES_PER_STEP = 500
_NOT_CONTENT = ("id", "label", "by", "op", "entry", "foreign", "truncated")
_OF_A_PREDICTION = ("confidence", "probabilities", "reason")


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _strings(each)
    elif value is not None:
        yield str(value)


def _entry_content(fields: Fields) -> tuple[str | None, list[str]]:
    """The id that an entry is about, and all that its sender wrote, with escapes undone."""
    message = [(name.decode(errors="replace"), value) for name, value in pairs(fields)]
    values: list[tuple[str, Any]] = []
    for name, value in message:
        with suppress(orjson.JSONDecodeError):
            if name == "data" and isinstance(data := orjson.loads(value), dict):
                values += data.items()
                continue
        values.append((name, value.decode(errors="replace")))
    named, raw = dict(values), dict(message).get("raw_mail")
    if raw := raw or str(named.get("raw_mail", "")).encode():
        from bayestream.files.mail import read_mail

        with suppress(InvalidInput):
            mail = read_mail(raw)
            values.append(("text", mail.document.values()))
            named.setdefault("id", mail.id if named.get("label") else None)
    left_out = _NOT_CONTENT + _OF_A_PREDICTION * ("probabilities" in named or "entry" in named)
    content = [text for name, value in values if name not in left_out for text in _strings(value)]
    given = named.get("id") or named.get("entry")
    return None if given is None else str(given), content


@dataclass
class _Traces:
    ids: set[str]
    seen: set[str] = field(default_factory=set)  # the ids that something has
    examples: int = 0
    predictions: int = 0
    entries: dict[str, list[str]] = field(default_factory=dict)


def _streams(store: RedisStore) -> dict[str, str]:
    return {"in": store.keys.input, "out": store.keys.output, "dead": store.keys.dead}


def _ids_containing(store: RedisStore, folded: str) -> Iterator[str]:
    for key, example, _ in scan(store):
        if any(
            each.document and each.document.contains(folded)
            for each in history.spelled_out(example)
        ):
            yield key
    for page in store.pages(store.keys.answers, 200):
        state = store.known().state
        answers = ((key, formats.decode_answer(data, state)) for key, data in page.items())
        yield from (key.decode() for key, answer in answers if answer.document.contains(folded))
    for stream in _streams(store).values():
        for entry, fields in entries_of(store.server, stream):
            about, content = _entry_content(fields)
            if any(folded in text.casefold() for text in content):
                yield about or entry


def _find(store: RedisStore, ids: set[str]) -> _Traces:
    traces = _Traces(ids)
    for name, stream in _streams(store).items():
        about = (
            (e, _entry_content(fields)[0] or e) for e, fields in entries_of(store.server, stream)
        )
        found = {entry: key for entry, key in about if key in ids}
        traces.entries[name] = list(found)
        traces.seen.update(found.values())
    for _, _, records in read_records(store, sorted(ids)):
        traces.examples += sum(bool(example.label) for example in records.examples.values())
        traces.predictions += len(records.answers)
        traces.seen.update(records.examples, records.answers)
    traces.seen.update(
        ids & store.retrying(lambda: stored_audit(store, store.current())).draws.keys()
    )
    return traces


def _discard(store: RedisStore, stream: str, entries: Sequence[str]) -> int:
    """Returns how many another group still needs."""
    steps = (entries[n : n + _ENTRIES_PER_STEP] for n in range(0, len(entries), _ENTRIES_PER_STEP))
    plan = {"group": store.keys.group}
    return sum(store.server.run("discard", [stream], plan, *step) for step in steps)


def _merge_every_run(change: Change) -> bool:
    """A run still holds the keys of the features that a later run cancels."""
    if change.state.merge:
        return False
    if change.state.runs:
        merging.start_merge(change.state, change.state.runs)
    return True


def _remove(store: RedisStore, traces: _Traces) -> list[str]:
    """Returns what is out of reach."""
    keys, ids = store.keys, sorted(traces.ids)
    # First what waits, or a worker would bring it back; last what workers have made of it.
    left = _discard(store, keys.input, traces.entries["in"])
    results = run_all(store, [Request(Action.ERASE, key) for key in ids])
    later = _find(store, traces.ids).entries
    left += sum(_discard(store, _streams(store)[name], later[name]) for name in ("out", "dead"))
    for start in range(0, len(ids), _ENTRIES_PER_STEP):
        store.server.call("HDEL", keys.reviewers, *ids[start : start + _ENTRIES_PER_STEP])
    while not store.update(_merge_every_run):
        settle(store)
    settle(store)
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
    if not store.server.call("EXISTS", *_streams(store).values()):
        store.existing()
    found = set(_ids_containing(store, containing.casefold())) if containing else set()
    traces = _find(store, named | found)
    if unknown := named - traces.seen:
        raise UnknownId(f"nothing has the id {', '.join(sorted(unknown))}, so nothing was erased")

    notes = ["exports and backups that were made before now"]
    if store.server.call("EXISTS", store.keys.other_inputs):
        notes.append("the streams that workers read with --input, which are their producers'")
    if (older := head.state.totals.documents - head.state.examples) > 0:
        notes.append(
            f"the words of {counted(older, 'older example')}, no longer kept; `rebuild` drops them"
        )
    if not dry_run:
        with leased(store, "erase") as lease, staging(lease) as staged:
            notes = _remove(store, traces) + notes
            for stream in _streams(store).values():
                while not store.server.run("copy", [stream, staged.keys.prefix + "stream"], {}):
                    pass
        if not store.server.rewrite_files():
            notes.append(
                "the server's files: on it and on each replica, run BGREWRITEAOF, "
                "run BGSAVE if it keeps snapshots, and run SLOWLOG RESET"
            )
    return {
        "ids": sorted(traces.ids),
        "examples": traces.examples,
        "predictions": traces.predictions,
        "entries": {name: len(entries) for name, entries in traces.entries.items()},
        "out_of_reach": notes,
        "dry_run": dry_run,
    }
