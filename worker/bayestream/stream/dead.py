"""Listing, replaying and discarding a model's dead letters."""

import re
from collections.abc import Collection, Iterator, Mapping
from itertools import chain

from bayestream.errors import InvalidInput
from bayestream.problems import problem
from bayestream.results import Problem, ReplayReport
from bayestream.store.packing import pack
from bayestream.store.redis import streams
from bayestream.store.redis.store import RedisStore
from bayestream.stream.entries import Fields, parse
from bayestream.stream.letter import Letter
from bayestream.stream.messages import Schema

_ENTRY_ID = r"[1-9][0-9]{0,18}-[0-9]{1,19}"


def _check_letter_id(letter_id: object, argument: str) -> None:
    if not (isinstance(letter_id, str) and re.fullmatch(_ENTRY_ID, letter_id)):
        raise InvalidInput(problem("invalid_argument.letter_id", argument=argument))


def letters(
    store: RedisStore, after: str | None = None, newest_first: bool = False
) -> Iterator[tuple[str, Letter]]:
    if after is not None:
        _check_letter_id(after, "after")
    found = streams.entries_of(store, store.keys.dead, after, newest_first)
    return ((key, Letter.read(fields)) for key, fields in found)


def _chosen(store: RedisStore, ids: Collection[str]) -> Iterator[tuple[str, Letter]]:
    """With no ids, all."""
    if not ids:
        return letters(store)
    if missing := set(ids) - {key for key, _ in letters(store)}:
        raise InvalidInput(problem("unknown_letter", ids=sorted(missing)))
    return ((key, letter) for key, letter in letters(store) if key in ids)


def _move(store: RedisStore, letter_id: str, stream: str, fields: Fields) -> bool:
    """False if it has gone already."""
    keys = (store.keys.dead, stream)
    return bool(store.server.run("replay", keys, {"letter": letter_id}, pack(fields)))


def _check_replayable(letter_id: str, letter: Letter, schema: Schema) -> None:
    """Raises InvalidInput for a letter that could only come back."""
    if letter.whole_size or not letter.fields:
        raise InvalidInput(problem("letter_not_whole"))
    parse(letter_id, letter.fields, letter.shared, schema)


def _maps_strings(changes: object) -> bool:
    if not isinstance(changes, Mapping):
        return False
    return all(isinstance(each, str) for each in chain(changes, changes.values()))


def replay(store: RedisStore, ids: Collection[str], changes: Mapping[str, str]) -> ReplayReport:
    """Put these letters, or all, on the model's own input, whichever stream they came from."""
    if changes and not ids:
        raise InvalidInput(problem("invalid_argument.changes_to_all"))
    if not _maps_strings(changes):
        raise InvalidInput(problem("invalid_argument.changes"))
    schema = Schema.of(store.current())
    replayed = 0
    left: list[Problem] = []
    for letter_id, stored in _chosen(store, ids):
        try:
            letter = stored.mended(changes)
            _check_replayable(letter_id, letter, schema)
        except InvalidInput as error:
            left.append({**error.problem, "letter": letter_id})
            continue
        if _move(store, letter_id, store.keys.input, letter.as_replayed(letter_id)):
            replayed += 1
    reasons = {each["letter"]: each["message"] for each in left}
    return {"replayed": replayed, "left": len(left), "reasons": reasons, "problems": left}


def _order_of(letter_id: str) -> list[int]:
    return [int(part) for part in letter_id.split("-")]


def discard(store: RedisStore, ids: Collection[str], until: str | None, dry_run: bool) -> int:
    chosen = [key for key, _ in _chosen(store, ids)]
    if until is not None:
        _check_letter_id(until, "until")
        chosen = [key for key in chosen if _order_of(key) <= _order_of(until)]
    return len(chosen) if dry_run else streams.delete(store, store.keys.dead, chosen)


def remove_texts(store: RedisStore) -> None:
    has_sets = store.current().settings.multi_label
    for letter_id, letter in letters(store):
        bare = letter.without_text(has_sets)
        if not letter.has_just(bare.fields):
            _move(store, letter_id, store.keys.dead, bare.as_fields())
