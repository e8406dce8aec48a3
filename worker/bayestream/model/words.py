"""Text to tokens: normalise, then split at Unicode word boundaries (UAX #29)."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from unicode_segmentation_rs import split_word_bounds, unicode_words

if TYPE_CHECKING:
    import regex

_INVISIBLE = r"[\p{Cf}\p{Default_Ignorable_Code_Point}]+"
_EMOJI = r"[\p{Extended_Pictographic}\p{Regional_Indicator}\u20e3]"


@cache
def _compiled(pattern: str) -> "regex.Pattern[str]":
    import regex  # Slow to import, and ASCII text never needs it.

    return regex.compile(pattern)


def normalise(text: str, keep_case: bool = False) -> str:
    if not text.isascii():
        visible = _compiled(_INVISIBLE).sub("", text)
        text = unicodedata.normalize("NFKC", visible).replace("’", "'")
    return text if keep_case else text.casefold()


def is_blank(text: str) -> bool:
    if text.isascii():
        return not text or text.isspace()
    return not _compiled(_INVISIBLE).sub("", text).strip()


def is_word(token: str) -> bool:
    """Whether a token is a word or an emoji, rather than punctuation."""
    return token.isalnum() or _is_unusual_word(token)


@lru_cache(maxsize=1024)
def _is_unusual_word(token: str) -> bool:
    if unicode_words(token):
        return True
    return not token.isascii() and _compiled(_EMOJI).search(token) is not None


class Tokeniser:
    """Tokens never hold white space, so white space can mark the other features."""

    def __init__(
        self, stop_words: Iterable[str] = (), keep_case: bool = False, pattern: str | None = None
    ) -> None:
        self._keep_case = keep_case
        self._stop_words = frozenset(normalise(word) for word in stop_words)
        self._pattern = re.compile(pattern) if pattern else None

    def tokens(self, text: str) -> list[str]:
        """Words and punctuation, in order."""
        pieces = split_word_bounds(normalise(text, self._keep_case))
        return self._wanted(" ".join(pieces).split())

    def words(self, text: str) -> list[str]:
        if text.isascii():  # No emoji, so the segmenter's own filter is the same and faster.
            return self._wanted(unicode_words(normalise(text, self._keep_case)))
        return list(filter(is_word, self.tokens(text)))

    def _wanted(self, tokens: list[str]) -> list[str]:
        if self._stop_words:
            tokens = [token for token in tokens if token.casefold() not in self._stop_words]
        if self._pattern:
            tokens = list(filter(self._pattern.fullmatch, tokens))
        return tokens
