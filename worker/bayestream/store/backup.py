"""Export and import: gzipped JSON Lines, laid out in docs/design.md."""

import gzip
import os
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import orjson

from bayestream.errors import BayestreamError, InvalidInput, Unreachable
from bayestream.model.settings import Settings
from bayestream.store.audit import RowTally, still_pages
from bayestream.store.examples import Example, order_member
from bayestream.store.head import FORMAT, State
from bayestream.store.store import Store
from bayestream.store.transaction import Transaction, interleave, until_committed

_MAGIC = "bayestream-export"
_LONGEST_LINE = 64 * 2**20
_LINE_BYTES = 2**20
_STAGING_SECONDS = 24 * 3600  # What a killed import leaves behind expires.


def _pieces(page: dict[bytes, bytes]) -> Iterator[dict[str, bytes]]:
    piece: dict[str, bytes] = {}
    size = 0
    for field, value in page.items():
        piece[field.decode()] = value
        size += len(value)
        if size > _LINE_BYTES:
            yield piece
            piece, size = {}, 0
    if piece:
        yield piece


def _write(store: Store, path: Path, transaction: Transaction) -> State:
    keys = store.keys
    header = {_MAGIC: FORMAT, "settings": transaction.settings, "state": transaction.state}
    with gzip.open(path, "wb", compresslevel=1) as file:  # Quick, because writers are waiting.
        file.write(orjson.dumps(header) + b"\n")
        for name, key in (("rows", keys.rows), ("examples", keys.examples), ("seeds", keys.seeds)):
            for page in still_pages(store, transaction, key):
                for piece in _pieces(page):
                    values = {
                        field: b64encode(data).decode() if name == "rows" else orjson.Fragment(data)
                        for field, data in piece.items()
                    }
                    file.write(orjson.dumps({name: values}) + b"\n")
        file.write(b'{"end":{}}\n')
    return transaction.state


def _is_export(path: Path) -> bool:
    try:
        with gzip.open(path) as file:
            return _MAGIC.encode() in file.read(len(_MAGIC) + 2)
    except (OSError, EOFError, zlib.error):
        return False


def export_model(store: Store, path: Path) -> State:
    store.existing()
    if path.exists() and (not path.is_file() or (path.stat().st_size and not _is_export(path))):
        raise InvalidInput(f"{path} exists and is not an earlier export: choose another name")
    unfinished = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        state = until_committed(store, partial(_write, store, unfinished))
        unfinished.replace(path)
    except OSError as error:
        raise InvalidInput(f"cannot write {path}: {error.strerror}") from None
    finally:
        with suppress(OSError):
            unfinished.unlink()
    return state


class _Staging:
    """The imported model, built under other keys until it is whole and checked."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._token = os.urandom(6).hex()
        self.keys: dict[str, str] = {}  # by the key that each will become

    def _add(self, command: str, key: str, values: list[Any]) -> None:
        if values:
            is_new = key not in self.keys
            staged = self.keys[key] = self._store.keys.staged(self._token, key)
            self._store.server.call(command, staged, *values)
            if is_new:
                self._store.server.call("EXPIRE", staged, _STAGING_SECONDS)

    def _set(self, key: str, fields: dict[str, Any]) -> None:
        self._add("HSET", key, interleave(list(fields), list(fields.values())))

    def load(self, lines: Iterator[bytes]) -> tuple[Settings, State]:
        keys = self._store.keys
        header = orjson.loads(next(lines))
        if header[_MAGIC] != FORMAT:
            raise BayestreamError(
                f"this export is in format {header[_MAGIC]}, newer than format {FORMAT} "
                "that this version reads: upgrade Bayestream"
            )
        settings, state = Settings(**header["settings"]), State.from_plain(header["state"])
        tally, examples, section = RowTally(state.totals, settings), 0, ""
        for line in lines:
            ((section, values),) = orjson.loads(line).items()
            if section == "rows":
                rows = {feature: b64decode(row, validate=True) for feature, row in values.items()}
                self._set(keys.rows, rows)
                for label, counts in tally.add(list(rows), list(rows.values())).items():
                    self._set(keys.words(label), counts)
            elif section == "examples":
                examples += len(values)
                self._load_examples({key: orjson.dumps(record) for key, record in values.items()})
            elif section == "seeds":
                self._set(keys.seeds, {key: orjson.dumps(record) for key, record in values.items()})
        if section != "end" or tally.problems() or examples != state.examples + state.forgotten:
            raise ValueError
        return settings, state

    def _load_examples(self, records: dict[str, bytes]) -> None:
        keys = self._store.keys
        self._set(keys.examples, records)
        orders: dict[str, list[Any]] = {keys.example_order: [], keys.forgotten_order: []}
        for example_id, data in records.items():
            example = Example.unpack(data)
            order = keys.example_order if example.label else keys.forgotten_order
            orders[order] += (0, order_member(example_id, example))
        for order, values in orders.items():
            self._add("ZADD", order, values)

    def discard(self) -> None:
        if self.keys:
            with suppress(Unreachable):
                self._store.server.call("UNLINK", *self.keys.values())


def _read(staging: _Staging, path: Path) -> tuple[Settings, State]:
    try:
        with gzip.open(path) as file:
            return staging.load(iter(partial(file.readline, _LONGEST_LINE), b""))
    except (
        *(gzip.BadGzipFile, zlib.error, EOFError, StopIteration),
        *(ValueError, LookupError, TypeError, AttributeError),
    ):
        raise InvalidInput(
            f"{path} is not a whole Bayestream export: it is cut, damaged or another kind of "
            "file. Nothing was changed."
        ) from None
    except OSError as error:
        raise InvalidInput(f"cannot read {path}: {error.strerror}") from None


def import_model(store: Store, path: Path, replace: bool) -> State:
    keys = store.keys

    def refuse_to_overwrite() -> None:
        if store.replica.head.exists and not replace:
            raise InvalidInput(
                f"model {keys.model} already exists: pass --replace, or choose another name"
            )

    def swap(transaction: Transaction) -> None:
        refuse_to_overwrite()
        if staging.keys and store.server.call("EXISTS", *staging.keys.values()) < len(staging.keys):
            raise BayestreamError("the import's staged keys were deleted meanwhile: run it again")
        old = [keys.rows, keys.examples, keys.example_order, keys.forgotten_order, keys.seeds]
        for key in old + store.server.keys_matching(keys.words("*")):
            transaction.write("UNLINK", key)
        for key, staged in staging.keys.items():
            transaction.rename(staged, key)
        transaction.configure(settings)
        transaction.state, transaction.keeps_log = state, False
        transaction.commit()

    store.current()
    refuse_to_overwrite()
    staging = _Staging(store)
    try:
        settings, state = _read(staging, path)
        until_committed(store, swap)
    finally:
        staging.discard()
    return state
