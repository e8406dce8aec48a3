"""Looking for a name or a phrase in texts, however it was typed or wrapped."""

import unicodedata
from collections.abc import Iterable

import regex

from bayestream.errors import InvalidInput
from bayestream.problems import problem
from bayestream.text.parts.markup import read_html

_AROUND = 70  # characters
_SPACES = regex.compile(r"\s+")
_INVISIBLE = regex.compile(r"\p{Cf}")
# These scripts put no space between a name and the next word or particle.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_INSIDE_A_WORD = rf"(?V1)[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]"


def _plain(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
    return text if text.isprintable() and "  " not in text else _SPACES.sub(" ", text)


def _readings(text: str) -> list[str]:
    """As it is, and as a browser would show it."""
    return [text, read_html(text).text] if "&" in text or "<" in text else [text]


def _as_whole_words(words: str) -> "regex.Pattern[str]":
    before = f"(?<!{_INSIDE_A_WORD})" if regex.match(_INSIDE_A_WORD, words[:1]) else ""
    after = f"(?!{_INSIDE_A_WORD})" if regex.match(_INSIDE_A_WORD, words[-1:]) else ""
    return regex.compile(before + regex.escape(words) + after)


def _excerpt(text: str, start: int, end: int) -> str:
    before = "…" if start > 0 else ""
    after = "…" if end < len(text) else ""
    return before + text[start:end] + after


class Phrase:
    """Case, the kind and amount of white space, and the encoding of accents make no difference."""

    def __init__(self, text: str, whole_words: bool = False) -> None:
        if not isinstance(text, str):
            raise InvalidInput(
                problem(
                    "wrong_type", name="containing", wanted="a string", given=type(text).__name__
                )
            )
        self.text = _plain(text).casefold()
        self._whole = None
        if whole_words:
            self.text = self.text.strip()
            self._whole = _as_whole_words(self.text)

    @property
    def is_unspaced(self) -> bool:
        return bool(regex.fullmatch(f"[{_UNSPACED}]+", self.text.strip()))

    def found_in(self, texts: Iterable[str]) -> str | None:
        """The first place that has it, with the words around."""
        for text in (_plain(each) for given in texts for each in _readings(given)):
            folded = text.casefold()
            place = folded.find(self.text)
            if place >= 0 and self._whole:
                whole = self._whole.search(folded, place)
                place = whole.start() if whole else -1
            if place >= 0:
                return _excerpt(text, max(place - _AROUND, 0), place + len(self.text) + _AROUND)
        return None
