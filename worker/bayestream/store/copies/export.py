"""An export: JSON Lines that say what a model holds, and not how Redis holds it."""

from base64 import b64decode, b64encode
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np
from msgspec import Raw

from bayestream.model.counts.cells import Cells
from bayestream.store import codec
from bayestream.store.change import Change
from bayestream.store.copies.local import LocalCopy
from bayestream.store.head import FORMAT
from bayestream.store.packing import in_pieces
from bayestream.store.records import Example
from bayestream.store.writes import set_fields
from bayestream.text.words import OLD_EMOJI_RULES, PLAIN_RULES, Tokeniser
from bayestream.upgrade import format_1

MAGIC = "bayestream-export"
_CELLS_PER_LINE = 50_000
_LEFT_OUT_BLOBS = ("audit",)  # It is about predictions, which an export leaves out.

_example = msgspec.json.Decoder(Example).decode


def _line(section: str, values: object) -> bytes:
    return codec.encode({section: values}) + b"\n"


def lines(copy: LocalCopy) -> Iterator[bytes]:
    head = copy.finish_moves()
    state = msgspec.structs.replace(head.state, runs=[], merge=None, blobs={}, format_1_labels={})
    yield codec.encode({MAGIC: FORMAT, "settings": head.settings, "state": state}) + b"\n"
    for cells in copy.all_cells(head):
        for start in range(0, len(cells), _CELLS_PER_LINE):
            some = cells[start : start + _CELLS_PER_LINE]
            keys = some.keys.astype("<u8").tobytes()
            yield _line("cells", [keys, *(column.tolist() for column in some.numbers)])
    for label, words in copy.words_by_label().items():
        for piece in in_pieces(words.items()):
            yield _line("words", [label, {word.decode(): int(n) for word, n in piece.items()}])
    for piece in in_pieces(copy.examples.pairs()):
        examples = {k.decode(): codec.decode_example(v, head.state) for k, v in piece.items()}
        yield _line("examples", examples)
    for piece in in_pieces(copy.hashes[copy.keys.seeds].items()):
        yield _line("seeds", {digest.decode(): Raw(record) for digest, record in piece.items()})
    names = [name for name in head.state.blobs if name not in _LEFT_OUT_BLOBS]
    for name, data in copy.cache.blobs(head.state, names).items():
        yield _line("blobs", {name: b64encode(data).decode()})
    yield _line("end", {"blobs": len(names)})


def load(copy: LocalCopy, source: Iterator[bytes]) -> None:
    """Into an empty copy. Raises one of `codec.MALFORMED` if the file is not whole."""
    decode, keys = msgspec.json.Decoder(dict[str, Raw]).decode, copy.keys
    header = decode(next(source))
    stored_format = codec.check_format(msgspec.json.decode(header[MAGIC]))
    settings = codec.decode_settings(bytes(header["settings"]), stored_format)
    state = codec.decode_state(bytes(header["state"]), stored_format, settings)
    change = Change(copy.current(), settings, state)
    rows: dict[str, bytes] = {}
    cells, size, section = [], 0, ""
    for line in source:
        ((section, raw),) = decode(line).items()
        if section in ("examples", "seeds"):
            records = {key: bytes(record) for key, record in decode(raw).items()}
            if section == "examples":
                if stored_format != 1:
                    records = {k: codec.encode_example(_example(v)) for k, v in records.items()}
                size += sum(map(len, records.values()))
            copy.apply(set_fields(keys.prefix + section, list(records), list(records.values())))
            continue
        values: Any = msgspec.json.decode(raw)
        if section == "cells":
            cell_keys = np.frombuffer(b64decode(values[0], validate=True), "<u8")
            cells.append(
                Cells(cell_keys, *np.array(values[1:], np.int64).reshape(3, len(cell_keys)))
            )
        elif section == "words":
            copy.apply(set_fields(keys.words(values[0]), list(values[1]), list(values[1].values())))
        elif section == "blobs":
            change.blobs |= {name: b64decode(data, validate=True) for name, data in values.items()}
        elif section == "rows":
            rows |= {name: b64decode(row, validate=True) for name, row in values.items()}
    if section != "end" or values.get("blobs", 0) != len(change.blobs):
        raise ValueError
    state.example_bytes = size
    change.cells = _from_rows(change, rows) if stored_format == 1 else Cells.join(cells).summed()
    copy.commit(change)


def _from_rows(change: Change, rows: dict[str, bytes]) -> Cells:
    """Format 1 has no words, and only its vocabulary shows which symbols count as such."""
    state, settings, names = change.state, change.settings, list(rows)
    state.format_1_rows = None
    found = format_1.found_in(list(rows.values()), np.zeros(len(rows), np.uint64), settings)
    tokens = [
        (names[feature], label, count)
        for feature, label, count in np.array([found.features, *found.cells.numbers[:2]]).T.tolist()
        if count and " " not in names[feature] and not names[feature].startswith("\t")
    ]
    for state.rules in (PLAIN_RULES, OLD_EMOJI_RULES):
        is_word = Tokeniser(rules=state.rules).is_word
        words = [each for each in tokens if is_word(each[0])]
        if len({word for word, _, _ in words}) == state.totals.vocabulary:
            break
    for word, label, count in words:
        listed, counts = change.words.setdefault(label, ([], []))
        listed.append(word)
        counts.append(count)
    return format_1.cells_of(names, list(rows.values()), settings, state.rules)
