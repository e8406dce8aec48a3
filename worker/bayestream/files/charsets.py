"""The encoding that a name, a byte-order mark or a page's `<meta>` declares.

None is guessed: detection libraries disagree on real files, so an error names the line, and the
user chooses.
"""

import codecs
import re
from contextlib import suppress
from email.message import Message
from html.parser import HTMLParser

import webencodings

# The little-endian mark of UTF-32 starts with that of UTF-16, so it comes first.
_MARKS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
    "utf-8": (codecs.BOM_UTF8,),
}
LONGEST_MARK = 4
# Python also has codecs, such as punycode, in which no mail is written.
_CHARACTER_SET = re.compile(r"cp\d|iso|utf|euc|gb|big5|shift|koi|mac|hz|johab|tis|ascii")
_BYTES_BEFORE_META = 4096  # Browsers stop at 1,024, but Word's opening tag alone may be longer.
# Where the ISO encodings have these controls, which no text holds, Windows has signs such as €.
ISO_CONTROL = re.compile(r"[\x80-\x9f]")
_EXTENDED_BY_WINDOWS = {
    "iso8859-1": "cp1252",
    "iso8859-9": "cp1254",
    "iso8859-11": "cp874",
    "tis-620": "cp874",
}


def windows_extension(codec: str) -> str | None:
    """The encoding that has all of this one's letters in the same places, and more signs."""
    return _EXTENDED_BY_WINDOWS.get(codecs.lookup(codec).name)


def is_iso(codec: str) -> bool:
    return codecs.lookup(codec).name.startswith("iso8859")


def codec_named(charset: str) -> str | None:
    """First by browsers' names, since mail calls Windows-1252 Latin-1, as pages do."""
    known = webencodings.lookup("utf-8" if charset == "us-ascii" else charset)
    if known and known.name not in ("replacement", "x-user-defined"):
        return known.codec_info.name
    with suppress(LookupError, ValueError):
        if _CHARACTER_SET.match(name := codecs.lookup(charset).name):
            return name
    return None


def marked_codec(start: bytes) -> str | None:
    """The codec itself takes the order of the bytes from the mark."""
    return next((codec for codec, marks in _MARKS.items() if start.startswith(marks)), None)


def is_wide(codec: str) -> bool:
    """Whether even an ASCII letter takes several bytes."""
    return codecs.lookup(codec).name.startswith(("utf-16", "utf-32"))


class _MetaCharsets(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.found: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag != "meta":
            return
        attributes = {name: value.lower() for name, value in attrs if value}
        if "charset" in attributes:
            self.found.append(attributes["charset"])
        elif attributes.get("http-equiv") == "content-type":
            header = Message()
            header["content-type"] = attributes.get("content", "")
            self.found.append(header.get_content_charset(""))


def meta_codec(page: bytes) -> str | None:
    parser = _MetaCharsets()
    with suppress(AssertionError, ValueError, TypeError):  # The library's, for malformed markup.
        parser.feed(page[:_BYTES_BEFORE_META].decode("latin-1"))
    # A tag that could be read as ASCII is not in UTF-16, whatever it says.
    named = map(codec_named, parser.found)
    return next((codec for codec in named if codec and not is_wide(codec)), None)
