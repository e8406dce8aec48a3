"""The lines of an export of any format, as the lines of today's."""

from base64 import b64decode
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

import msgspec
import numpy as np

from bayestream.model.settings import Settings
from bayestream.store import codec
from bayestream.store.copies.export import MAGIC, cell_lines, header_line, line, split
from bayestream.store.head import State
from bayestream.text.words import OLD_EMOJI_RULES, PLAIN_RULES, Tokeniser
from bayestream.upgrade import format_1, format_2


def upgraded(lines: Iterator[bytes]) -> Iterator[bytes]:
    """Raises one of `codec.MALFORMED` for what is no export."""
    first = next(lines, b"")
    header = {name: bytes(raw) for name, raw in split(first).items()}
    if header[MAGIC] == b"1":
        settings = format_1.settings(header["settings"])
        return _of_format_1(settings, format_1.state(header["state"], settings), lines)
    if header[MAGIC] == b"2":
        settings = codec.decode_settings(header["settings"])
        first = header_line(settings, format_2.state(header["state"], settings)[0])
        lines = (_of_format_2(each, settings) for each in lines)
    return chain([first], lines)


def _of_format_2(given: bytes, settings: Settings) -> bytes:
    for name, data in split(split(given).get("blobs", b"{}")).items():
        if format_2.is_checkpoint(name):
            converted = format_2.checkpoint(msgspec.json.decode(data, type=bytes), settings)
            return line("blobs", {name: converted})
    return given


def _of_format_1(settings: Settings, state: State, lines: Iterator[bytes]) -> Iterator[bytes]:
    """Its rows come first, in base64. It has no words."""
    rows: dict[bytes, bytes] = {}
    following = next(lines, b"")
    while "rows" in (sections := split(following)):
        encoded = msgspec.json.decode(sections["rows"]).items()
        rows |= {name.encode(): b64decode(row, validate=True) for name, row in encoded}
        following = next(lines, b"")
    state.word_rules, words = _words(settings, state, rows)
    yield header_line(settings, state)
    yield from cell_lines(format_1.cells_of(rows, settings, state.word_rules))
    yield from (line("words", [state.names.names[label], each]) for label, each in words.items())
    numbers = state.names.numbers()
    for each in chain([following], lines):
        if "examples" in (sections := split(each)):
            records = split(sections["examples"]).items()
            yield line("examples", {k: format_1.example(bytes(v), numbers) for k, v in records})
        else:
            yield each


def _words(
    settings: Settings, state: State, rows: dict[bytes, bytes]
) -> tuple[int, dict[int, dict[str, int]]]:
    """The word rules, which only the size of the vocabulary shows, and each label's words."""
    names = [name.decode() for name in rows]
    found = format_1.found_in(list(rows.values()), np.zeros(len(rows), np.uint64), settings)
    tokens = [
        (names[feature], label, count)
        for feature, label, count in np.array([found.features, *found.cells.numbers[:2]]).T.tolist()
        if count and " " not in names[feature] and not names[feature].startswith("\t")
    ]
    for rules in (PLAIN_RULES, OLD_EMOJI_RULES):
        is_word = Tokeniser(rules=rules).is_word
        words = [each for each in tokens if is_word(each[0])]
        if len({word for word, _, _ in words}) == state.totals.vocabulary:
            break
    by_label: defaultdict[int, dict[str, int]] = defaultdict(dict)
    for word, label, count in words:
        by_label[label][word] = count
    return rules, by_label
