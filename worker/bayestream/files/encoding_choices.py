"""How a file would read in each encoding, so that a person can pick the right one."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypedDict

from bayestream.files.charsets import ISO_CONTROL, is_wide, marked_codec
from bayestream.files.text_file import LONGEST_LINE, TextFile, is_full_of_controls

# As Excel and Word name them, with the commonest first.
_NAMES = {
    "cp1252": "Western European (Windows)",
    "cp1250": "Central European (Windows)",
    "cp1251": "Cyrillic (Windows)",
    "cp1254": "Turkish (Windows)",
    "cp1253": "Greek (Windows)",
    "cp1257": "Baltic (Windows)",
    "cp1255": "Hebrew (Windows)",
    "cp1256": "Arabic (Windows)",
    "cp1258": "Vietnamese (Windows)",
    "cp874": "Thai (Windows)",
    "cp932": "Japanese (Shift-JIS)",
    "gb18030": "Chinese Simplified (GB18030)",
    "cp950": "Chinese Traditional (Big5)",
    "cp949": "Korean",
    "mac-roman": "Western European (Mac)",
    "cp850": "Western European (DOS)",
    "cp852": "Central European (DOS)",
    "cp866": "Cyrillic (DOS)",
    "iso-8859-15": "Latin 9 (ISO)",
    "iso-8859-2": "Central European (ISO)",
    "koi8-r": "Cyrillic (KOI8-R)",
    "euc-jp": "Japanese (EUC)",
}
_WIDE_NAMES = {"utf-16-le": "Unicode", "utf-16-be": "Unicode (Big-Endian)"}

_ASCII = bytes(range(128))
_PHRASE = re.compile(rb'[^\t\r\n",;]+')  # No character of these encodings has such a byte in it.
_NOT_ASCII = re.compile(r"[^\0-\x7f]")
_WORDS_SAMPLED = 500  # and then only those that bring a new byte
_MOST_PIECES = 4
_BEFORE, _LENGTH = 20, 40  # characters of a piece: before its first unusual one, and in all


class EncodingChoice(TypedDict):
    encoding: str
    name: str
    preview: list[str]  # the same places of the file in every choice


def _words_in_context(line: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each word, alone and between its neighbours."""
    for phrase in _PHRASE.finditer(line):
        words = phrase[0].split()
        for n, word in enumerate(words):
            yield word, b" ".join(words[max(0, n - 1) : n + 2])


def _pieces(file: TextFile) -> list[bytes]:
    """One for each mix of bytes beyond ASCII that a word has, the commonest first."""
    pieces: dict[bytes, bytes] = {}
    counts: Counter[bytes] = Counter()
    seen, sampled = _ASCII, 0
    with file.open() as stream:
        for line in iter(partial(stream.readline, LONGEST_LINE), b""):
            if not line.translate(None, _ASCII if sampled < _WORDS_SAMPLED else seen):
                continue
            for word, piece in _words_in_context(line.removeprefix(codecs.BOM_UTF8)):
                unusual, new = word.translate(None, _ASCII), word.translate(None, seen)
                if new or (unusual and sampled < _WORDS_SAMPLED):
                    pieces.setdefault(unusual, piece)
                    counts[unusual] += 1
                    seen += bytes(set(new))
                    sampled += 1
    return [pieces[unusual] for unusual, _ in counts.most_common()]


def _readings(pieces: Sequence[bytes]) -> dict[str, list[str]]:
    """Without the encodings that fail on the pieces, or read them as an earlier one does."""
    readings: dict[str, list[str]] = {}
    for encoding in _NAMES:
        with suppress(UnicodeError):
            texts = [piece.decode(encoding) for piece in pieces]
            if texts not in readings.values() and not any(map(ISO_CONTROL.search, texts)):
                readings[encoding] = texts
    return readings


def _shortened(text: str) -> str:
    first = _NOT_ASCII.search(text)
    start = max(0, first.start() - _BEFORE) if first else 0
    return " ".join(text[start : start + _LENGTH].split())


def _telling_apart(readings: Mapping[str, Sequence[str]], count: int) -> list[int]:
    """The commonest of `count` pieces, and as few others as make each encoding look different."""

    def looks(pieces: list[int]) -> int:
        return len({tuple(texts[n] for n in pieces) for texts in readings.values()})

    chosen = [0]
    for _ in range(_MOST_PIECES - 1):
        best = max(([*chosen, n] for n in range(count)), key=looks)
        if looks(best) == looks(chosen):
            break
        newest = best[-1]
        overlapped = [
            n for n in chosen if all(each[n] in each[newest] for each in readings.values())
        ]
        chosen = [n for n in best if n not in overlapped]
    return chosen


def encoding_choices(path: Path) -> list[EncodingChoice]:
    """For a file that is not UTF-8. There are none if it has said that it is UTF-16 or UTF-32."""
    file = TextFile(path, path.name, "utf-8")
    head = file.head()
    if is_wide(marked_codec(head) or "utf-8"):
        return []
    if is_full_of_controls(head.decode("latin-1")):
        return [
            {"encoding": each, "name": name, "preview": [_shortened(head.decode(each, "ignore"))]}
            for each, name in _WIDE_NAMES.items()
        ]
    if not (pieces := _pieces(file)):
        return []
    shown = {each: list(map(_shortened, texts)) for each, texts in _readings(pieces).items()}
    chosen = _telling_apart(shown, len(pieces))
    return [
        {"encoding": each, "name": _NAMES[each], "preview": [texts[n] for n in chosen]}
        for each, texts in shown.items()
    ]
