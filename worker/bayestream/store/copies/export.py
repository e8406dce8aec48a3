"""An export: JSON Lines that say what a model holds, and not how Redis holds it."""

from base64 import b64decode, b64encode
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np
from msgspec import Raw

from bayestream.model.counts.cells import Cells
from bayestream.model.settings import Settings
from bayestream.store import codec
from bayestream.store.change import Change
from bayestream.store.copies.local import LocalCopy
from bayestream.store.head import FORMAT, State
from bayestream.store.keys import Keys
from bayestream.store.packing import in_pieces
from bayestream.store.records import Example
from bayestream.store.writes import set_fields

MAGIC = "bayestream-export"
_CELLS_PER_LINE = 50_000

split = msgspec.json.Decoder(dict[str, Raw]).decode
_example = msgspec.json.Decoder(Example).decode


def _json_hashes(keys: Keys) -> dict[str, str]:
    """By section: the hashes whose values are JSON already."""
    return {
        "seeds": keys.seeds,
        "seeded_rows": keys.seeded_rows,
        "decisions": keys.decisions,
        "erased": keys.erased,
        "backlog": keys.backlog,
        "predictions": keys.answers,
        "prediction_labels": keys.answer_labels,
    }


def line(section: str, values: object) -> bytes:
    return codec.encode({section: values}) + b"\n"


def header_line(settings: Settings, state: State) -> bytes:
    state = msgspec.structs.replace(state, runs=[], merge=None, blobs={})
    stored = msgspec.Raw(codec.encode_state(state))
    return codec.encode({MAGIC: FORMAT, "settings": settings, "state": stored}) + b"\n"


def cell_lines(cells: Cells) -> Iterator[bytes]:
    for start in range(0, len(cells), _CELLS_PER_LINE):
        some = cells[start : start + _CELLS_PER_LINE]
        keys = some.keys.astype("<u8").tobytes()
        yield line("cells", [keys, *(column.tolist() for column in some.numbers)])


def lines(copy: LocalCopy) -> Iterator[bytes]:
    head = copy.complete_words()
    yield header_line(head.settings, head.state)
    for cells in copy.all_cells(head):
        yield from cell_lines(cells)
    for label, words in copy.words_by_label().items():
        for piece in in_pieces(words.items()):
            yield line("words", [label, {word.decode(): int(n) for word, n in piece.items()}])
    for piece in in_pieces(copy.examples.pairs()):
        yield line("examples", {k.decode(): codec.decode_example(v) for k, v in piece.items()})
    for _, data in copy.answers.pairs():  # Or the export would fail only when it is needed.
        codec.decode_answer(data)
    for _, data in copy.pairs(copy.keys.backlog):
        codec.decode_backlog_row(data)
    for section, key in _json_hashes(copy.keys).items():
        for piece in in_pieces(copy.pairs(key)):
            yield line(section, {name.decode(): Raw(value) for name, value in piece.items()})
    names = head.state.blobs
    for name, data in copy.cache.blobs(head.state, names).items():
        yield line("blobs", {name: b64encode(data).decode()})
    yield line("end", {"blobs": len(names)})


def load(copy: LocalCopy, source: Iterator[bytes]) -> None:
    """Into an empty copy. Raises one of `codec.MALFORMED` if the file is not whole."""
    header = {name: bytes(raw) for name, raw in split(next(source, b"")).items()}
    codec.check_format(header[MAGIC])
    settings = codec.decode_settings(header["settings"])
    state = codec.decode_state(header["state"])
    state.example_bytes = 0
    change = Change(copy.current(), settings, state)
    keys = copy.keys
    cells = []
    section = ""
    for each in source:
        ((section, raw),) = split(each).items()
        key = _json_hashes(keys).get(section)
        values: Any = split(raw) if key or section == "examples" else msgspec.json.decode(raw)
        if section == "examples":
            records = [codec.encode_example(_example(record)) for record in values.values()]
            state.example_bytes += sum(map(len, records))
            copy.apply(set_fields(keys.examples, list(values), records))
        elif key:
            copy.apply(set_fields(key, list(values), list(map(bytes, values.values()))))
        elif section == "cells":
            cell_keys = np.frombuffer(b64decode(values[0], validate=True), "<u8")
            columns = np.array(values[1:], np.int64).reshape(3, len(cell_keys))
            cells.append(Cells(cell_keys, *columns))
        elif section == "words":
            copy.apply(set_fields(keys.words(values[0]), list(values[1]), list(values[1].values())))
        elif section == "blobs":
            change.blobs |= {name: b64decode(data, validate=True) for name, data in values.items()}
    if section != "end" or values.get("blobs", 0) != len(change.blobs):
        raise ValueError
    change.cells = Cells.join(cells).summed()
    copy.commit(change)
