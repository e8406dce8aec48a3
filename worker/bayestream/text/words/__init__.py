"""Text to tokens: normalise, then split at Unicode word boundaries (UAX #29).

What each version of the rules yields is part of the storage format, because forgetting splits a
stored text again. docs/reference/words.md describes them.
"""

import re
from collections.abc import Iterable

from unicode_segmentation_rs import split_word_bounds, unicode_words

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
from bayestream.text.words.disguises import unmask
from bayestream.text.words.forms import forms
from bayestream.text.words.pattern import TokenPattern, check_pattern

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

# All that UAX #29 says of ASCII: punctuation stands alone, but for these between letters or digits.
_ASCII_PUNCTUATION = re.compile(
    r"([^a-zA-Z0-9_ ](?<![a-zA-Z][:.'](?=[a-zA-Z]))(?<![0-9][,;.'](?=[0-9])))"
)


def _split(text: str) -> list[str]:
    pieces = _ASCII_PUNCTUATION.split(text) if text.isascii() else split_word_bounds(text)
    return " ".join(pieces).split()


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
        self.has_forms = rules >= UNMASKING_RULES
        self.knows_parts = rules >= SPLITTING_RULES
        self.is_of_rules_3 = rules == SPLITTING_RULES

    def tokens(self, text: str) -> list[str]:
        """Words and punctuation, in order, and then any words that were hidden in others."""
        if self._rules <= PLAIN_RULES:
            return self._wanted(_split(normalise(text, self._keep_case)))
        text, hidden = unmask(text)
        tokens = _split(normalise(text, self._keep_case))
        if hidden:
            tokens += normalise(" ".join(hidden), self._keep_case).split()
        tokens = self._wanted(tokens)
        if self._pattern:  # Tries the forms under one limit; `forms` has one for each token.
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

    def forms(self, token: str) -> tuple[str, ...]:
        """Other tokens that this one is also evidence for."""
        return tuple(self._wanted(forms(token))) if self.has_forms else ()

    def _wanted(self, tokens: list[str]) -> list[str]:
        if self._stop_words:
            tokens = [token for token in tokens if fold_case(token) not in self._stop_words]
        return self._pattern.matching(tokens) if self._pattern else tokens
