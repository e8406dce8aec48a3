"""Text to tokens: normalise, then split at Unicode word boundaries (UAX #29).

What each version of the rules yields is part of the storage format, because forgetting splits a
stored text again. docs/reference/words.md describes them.
"""

from collections.abc import Iterable, Sequence

from unicode_segmentation_rs import unicode_words

from bayestream.errors import InvalidInput
from bayestream.problems import problem
from bayestream.text.words import tables
from bayestream.text.words.characters import (
    fold_case,
    has_former_emoji,
    is_blank,
    is_word,
    members,
    normalise,
)
from bayestream.text.words.disguises import may_be_masked, unmask
from bayestream.text.words.forms import forms
from bayestream.text.words.pattern import TokenPattern, check_pattern
from bayestream.text.words.spacing import spaced, spaced_ascii

__all__ = [
    "DISPUTED_SYMBOLS",
    "NEWEST_RULES",
    "OLD_EMOJI_RULES",
    "PLAIN_RULES",
    "SPLITTING_RULES",
    "UNMASKING_RULES",
    "Tokeniser",
    "check_pattern",
    "is_blank",
    "is_word",
    "normalise",
]

OLD_EMOJI_RULES, PLAIN_RULES, UNMASKING_RULES, SPLITTING_RULES, NEWEST_RULES = range(5)

# The characters that are words under OLD_EMOJI_RULES alone.
DISPUTED_SYMBOLS = members(tables.FORMER_EMOJI)

_WORTH_ARRAYS = 2000  # characters; fewer are split sooner one text at a time


class Tokeniser:
    """Tokens never hold white space, so white space can mark the other features."""

    def __init__(
        self,
        stop_words: Iterable[str] = (),
        keep_case: bool = False,
        pattern: str | None = None,
        rules: int = PLAIN_RULES,
        respelled: str | None = None,
    ) -> None:
        """`respelled` is run in place of the pattern, if it is given."""
        if not OLD_EMOJI_RULES <= rules <= NEWEST_RULES:
            raise InvalidInput(problem("newer_version.no_word_rules", rules=rules))
        self._keep_case = keep_case
        self._stop_words = frozenset(normalise(word) for word in stop_words)
        self._pattern = TokenPattern(respelled or pattern, pattern) if pattern else None
        self._rules = rules
        self._keeps_all = not (self._stop_words or self._pattern)
        self.has_forms = rules >= UNMASKING_RULES
        self.knows_parts = rules >= SPLITTING_RULES
        self.is_of_rules_3 = rules == SPLITTING_RULES

    def tokens(self, text: str) -> list[str]:
        """Words and punctuation, in order, and then any words that were hidden in others."""
        return self.tokens_in(self._spaced(text))

    def _unmasked(self, text: str) -> tuple[str, str]:
        """Normalised, and with the words that were hidden in it."""
        text, hidden = unmask(text) if self.has_forms else (text, [])
        after = normalise(" " + " ".join(hidden), self._keep_case) if hidden else ""
        return normalise(text, self._keep_case), after

    def _spaced(self, text: str) -> str:
        text, hidden = self._unmasked(text)
        return spaced(text) + hidden

    def spaced(self, texts: list[str]) -> list[str]:
        """The first step of `tokens`, for many texts. Each gets white space between its tokens."""
        if sum(map(len, texts)) < _WORTH_ARRAYS:
            return list(map(self._spaced, texts))
        in_ascii = texts.copy()
        endings = {}
        for place in may_be_masked(texts):
            text, hidden = self._unmasked(texts[place])
            if text.isascii():
                in_ascii[place], endings[place] = text, hidden
            else:
                in_ascii[place], endings[place] = "", spaced(text) + hidden
        found = spaced_ascii(in_ascii, self._keep_case)
        for place, ending in endings.items():
            found[place] += ending
        return found

    def tokens_in(self, spaced_text: str) -> list[str]:
        """The second step, which may refuse the text."""
        if self._keeps_all:
            return spaced_text.split()
        tokens = self._wanted(spaced_text.split())
        if self._pattern and self.has_forms:
            # Tries the forms under one limit; `forms` has one for each token.
            self._pattern.matching([form for token in set(tokens) for form in forms(token)])
        return tokens

    def words(self, text: str) -> list[str]:
        if text.isascii() and self._rules <= PLAIN_RULES:
            # No emoji, so the segmenter's own filter is the same and faster.
            return self._wanted(unicode_words(normalise(text, self._keep_case)))
        return list(filter(self.is_word, self.tokens(text)))

    def is_word(self, token: str) -> bool:
        """Whether a token is a word or an emoji, rather than punctuation."""
        return is_word(token) or (self._rules == OLD_EMOJI_RULES and has_former_emoji(token))

    def forms(self, token: str) -> Sequence[str]:
        """Other tokens that this one is also evidence for."""
        if not self.has_forms:
            return ()
        return forms(token) if self._keeps_all else self._wanted(forms(token))

    def _wanted(self, tokens: list[str]) -> list[str]:
        if self._stop_words:
            tokens = [token for token in tokens if fold_case(token) not in self._stop_words]
        return self._pattern.matching(tokens) if self._pattern else tokens
