"""The text that a person sees in HTML, and where its links lead."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, cast

from lxml import etree

_DEEPEST = 1000  # The parser's time for each stray end tag grows with the depth.
_CHUNK = 2**14
_UNSEEN = {"script", "style", "template"}
# Any other tag, even a made-up one, may stand in the middle of a word.
_BREAKS = frozenset(
    "address article aside blockquote body br button caption center dd details div dl dt fieldset "  # noqa: SIM905
    "figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr li main nav ol option p pre section "
    "select summary table td textarea th title tr ul".split()
)


class _TooDeep(Exception):
    pass


class HtmlText:
    def __init__(self, html: str) -> None:
        self._pieces: list[str] = []
        self._depth = self._unseen = 0
        self.links: list[str] = []
        self.is_whole = False
        parser = etree.HTMLParser(target=cast(Any, self), encoding="utf-8")
        data = html.encode()
        with suppress(_TooDeep, etree.LxmlError):
            for start in range(0, len(data) + 1, _CHUNK):
                parser.feed(data[start : start + _CHUNK])
            parser.close()
            self.is_whole = True
        lines = (" ".join(line.split()) for line in "".join(self._pieces).split("\n"))
        self.text = "\n".join(filter(None, lines))

    # The parser calls the rest.

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._depth += 1
        if self._depth > _DEEPEST:
            raise _TooDeep
        self._unseen += tag in _UNSEEN
        if tag in _BREAKS:
            self._pieces.append("\n")
        if attributes:
            self.links += filter(None, map(attributes.get, ("href", "src", "action")))
            if tag == "img" and (description := attributes.get("alt")):
                self.data(f" {description} ")

    def end(self, tag: str) -> None:
        self._depth -= 1
        self._unseen -= tag in _UNSEEN
        if tag in _BREAKS:
            self._pieces.append("\n")

    def data(self, text: str) -> None:
        if not self._unseen:
            self._pieces.append(text.replace("\n", " "))

    def close(self) -> None:
        pass
