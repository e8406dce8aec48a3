"""Bytes to lines of text."""

import codecs
import gzip
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any, cast

from bayestream.errors import InvalidInput
from bayestream.files.charsets import (
    ISO_CONTROL,
    LONGEST_MARK,
    is_iso,
    marked_codec,
    windows_extension,
)
from bayestream.problems import problem
from bayestream.text.limits import MAX_TEXT_BYTES

LONGEST_LINE = 64 * 2**20  # A whole JSON array may be one line.
_HEAD_BYTES = 32 * 2**10


def _mark(error: UnicodeError) -> tuple[str, int]:
    """Decoding marks bad bytes in place of failing, so that the error can name their line."""
    return "\udcff", cast(UnicodeDecodeError, error).end


def _keep_control(error: UnicodeError) -> tuple[str, int]:
    """An ISO encoding also has the few controls for which Windows has no sign."""
    bad = cast(UnicodeDecodeError, error)
    character = chr(bad.object[bad.start])
    return (character, bad.start + 1) if ISO_CONTROL.match(character) else _mark(error)


codecs.register_error("mark", _mark)
codecs.register_error("keep_control", _keep_control)
_CONTROL = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1a\x1c-\x1f]")
_CHARACTERS_FOR_A_CONTROL = 20


def is_full_of_controls(start: str) -> bool:
    """As binary data is, and UTF-16 that is read bytewise. A NUL or two may just be pasted."""
    most = max(1, len(start) // _CHARACTERS_FOR_A_CONTROL)
    return "\0" in start and len(_CONTROL.findall(start)) > most


def _encoding_of(start: bytes, given: str) -> str:
    """A byte-order mark overrules the default, but not another encoding that was asked for."""
    marked = marked_codec(start)
    return marked if marked and given == "utf-8" else given


def decoded_lines(
    stream: IO[bytes], name: str, encoding: str, longest: int = LONGEST_LINE, cuts: bool = False
) -> Iterator[str]:
    """With `cuts`, a line that is too long gives its start, and is the last."""
    buffered = cast(
        Any, stream if hasattr(stream, "peek") else io.BufferedReader(cast(Any, stream))
    )
    # This takes all that one read gives, so a slow pipe is not waited for.
    start = buffered.peek(LONGEST_MARK)
    encoding = _encoding_of(start, encoding)
    try:
        extension = windows_extension(encoding)
        errors = "keep_control" if extension else "mark"
        text = io.TextIOWrapper(buffered, extension or encoding, errors=errors)
    except LookupError:
        raise InvalidInput(problem("bad_file_option.encoding", encoding=encoding)) from None
    refuses_controls = is_iso(encoding) and not extension
    number = 0
    try:
        if is_full_of_controls(start.decode(encoding, "replace")):
            raise InvalidInput(problem("wrong_encoding.nuls", file=name, encoding=encoding))
        for number, line in enumerate(iter(partial(text.readline, longest + 1), ""), 1):
            if len(line) > longest and line[-1] != "\n":
                if cuts:
                    yield line
                    return
                raise InvalidInput(
                    problem("file_over_limit.line", file=name, line=number, limit=longest)
                )
            if not line.isascii() and (
                "\udcff" in line or (refuses_controls and ISO_CONTROL.search(line))
            ):
                number -= 1
                raise UnicodeError
            # As a space, a NUL still parts two words, and makes no second spelling of a label.
            yield line.removeprefix("\ufeff").replace("\0", " ")
    except UnicodeError:
        raise InvalidInput(
            problem("wrong_encoding", file=name, line=number + 1, encoding=encoding)
        ) from None


@dataclass(frozen=True)
class TextFile:
    """A file that can be read from its start any number of times."""

    path: Path
    name: str
    encoding: str
    _streams: list[IO[bytes]] = field(default_factory=list, init=False, compare=False)

    @property
    def suffix(self) -> str:
        return Path(self.name.lower().removesuffix(".gz")).suffix

    def open(self) -> IO[bytes]:
        with self.path.open("rb") as file:
            is_gzip = file.read(2) == b"\x1f\x8b"
        opener = gzip.open if is_gzip else open
        stream = cast(IO[bytes], opener(self.path, "rb"))
        self._streams.append(stream)
        return stream

    def close(self) -> None:
        """An error can leave a reading half done, and Windows cannot remove a file that is open."""
        for stream in self._streams:
            stream.close()

    def head(self) -> bytes:
        """Enough to tell the format by."""
        with self.open() as stream:
            return stream.read(_HEAD_BYTES)

    def decoded_head(self) -> str:
        head = self.head()
        return head.decode(_encoding_of(head, self.encoding), "replace")

    def lines(self, longest: int = LONGEST_LINE) -> Iterator[str]:
        with self.open() as stream:
            yield from decoded_lines(stream, self.name, self.encoding, longest)

    def first_lines(self, most: int) -> list[str]:
        """Those that are not blank. How long they may be depends on the format that they show."""
        with self.open() as stream:
            lines = decoded_lines(stream, self.name, self.encoding, cuts=True)
            return list(islice(filter(str.strip, lines), most))

    def whole(self, limit: int) -> str | None:
        """None if it has more characters than that."""
        text = io.StringIO()
        for line in self.lines():
            text.write(line)
            if text.tell() > limit:
                return None
        return text.getvalue()

    def as_one_text(self) -> str:
        text = self.whole(MAX_TEXT_BYTES)
        if text is None:
            limit = MAX_TEXT_BYTES >> 20
            raise InvalidInput(problem("file_over_limit.text", file=self.name, mebibytes=limit))
        return text
