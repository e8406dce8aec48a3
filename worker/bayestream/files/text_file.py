"""Bytes to lines of text."""

import codecs
import gzip
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, cast

from bayestream.errors import InvalidInput

LONGEST_LINE = 64 * 2**20  # A whole JSON array may be one line.
_HEAD_BYTES = 32 * 2**10

# Decoding marks bad bytes in place of failing, so that the error can name their line.
codecs.register_error("mark", lambda error: ("\udcff", cast(UnicodeDecodeError, error).end))
_NOT_TEXT = re.compile("[\0\udcff]")


def decoded_lines(
    stream: IO[bytes], name: str, encoding: str, longest: int = LONGEST_LINE, cuts: bool = False
) -> Iterator[str]:
    """With `cuts`, a line that is too long gives its start, and is the last."""
    try:
        text = io.TextIOWrapper(stream, encoding, errors="mark")
    except LookupError:
        raise InvalidInput(
            f"--encoding {encoding} is not a text encoding that Python knows"
        ) from None
    number = 0
    try:
        for number, line in enumerate(iter(partial(text.readline, longest + 1), ""), 1):
            if len(line) > longest and line[-1] != "\n":
                if cuts:
                    yield line
                    return
                raise InvalidInput(f"{name}, line {number} is longer than {longest:,} characters")
            if "\0" in line or (not line.isascii() and _NOT_TEXT.search(line)):
                number -= 1
                raise UnicodeError
            yield line.removeprefix("\ufeff")
    except UnicodeError:
        raise InvalidInput(
            f"{name}, line {number + 1} is not {encoding} text, or holds a NUL: pass --encoding "
            "with the one that it was saved in, such as cp1252, latin-1 or utf-16"
        ) from None


@dataclass(frozen=True)
class TextFile:
    """A file that can be read from its start any number of times."""

    path: Path
    name: str
    encoding: str

    @property
    def suffix(self) -> str:
        return Path(self.name.lower().removesuffix(".gz")).suffix

    def open(self) -> IO[bytes]:
        with self.path.open("rb") as file:
            is_gzip = file.read(2) == b"\x1f\x8b"
        return cast(IO[bytes], gzip.open(self.path)) if is_gzip else self.path.open("rb")

    def head(self) -> bytes:
        """Enough to tell the format by."""
        with self.open() as stream:
            return stream.read(_HEAD_BYTES)

    def lines(self, longest: int = LONGEST_LINE) -> Iterator[str]:
        with self.open() as stream:
            yield from decoded_lines(stream, self.name, self.encoding, longest)

    def first_lines(self, most: int) -> list[str]:
        """Those that are not blank. How long they may be depends on the format that they show."""
        with self.open() as stream:
            lines = decoded_lines(stream, self.name, self.encoding, cuts=True)
            return list(islice(filter(str.strip, lines), most))

    def whole(self, limit: int, what: str) -> str:
        text = io.StringIO()
        for line in self.lines():
            text.write(line)
            if text.tell() > limit:
                raise InvalidInput(f"{self.name} is over {limit >> 20} MiB, the limit for {what}")
        return text.getvalue()
