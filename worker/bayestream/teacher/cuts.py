"""Whether a server has cut a prompt without saying so. It does no I/O.

Ollama drops the start of a prompt that is too long, which is where the labels are, and counts
only the tokens that are left. A low count proves nothing, since a cache or a good tokeniser gives
one too. But only a cut gives the very same count for a longer prompt, so a doubt is tested.
"""

import re

_SMALLEST_CONTEXT = 250
# Ollama keeps its whole context, or one token less, or half of it and a few tokens.
_ROUND_SIZES = (256, 500)
_OFFSETS = range(-1, 4)
_MARGIN = 0.9
# Few tokenisers have a token that spans two of these.
_PIECE = re.compile(r"[A-Za-z]+|[0-9]{1,3}|[!-/:-@\[-`{-~]+|[^\0-\x7f]{1,3}")


def _tokens_a_piece(tokens: int, asked: str) -> float:
    return tokens / len(_PIECE.findall(asked))


class Cuts:
    """What one server's counts of tokens have shown so far."""

    def __init__(self) -> None:
        self._is_cut: dict[int, bool] = {}  # by each count that was tested
        self._least_a_piece = 1.0

    def is_cut(self, tokens: int, asked: str) -> bool | None:
        """None if it takes a test to tell."""
        if not _SMALLEST_CONTEXT <= tokens <= len(asked.encode()):
            return False
        if tokens in self._is_cut:
            return self._is_cut[tokens]
        is_round = any((tokens - each) % size == 0 for size in _ROUND_SIZES for each in _OFFSETS)
        return None if is_round or _tokens_a_piece(tokens, asked) < self._least_a_piece else False

    def note_test(self, tokens: int, asked: str, tokens_when_longer: int) -> None:
        self._is_cut[tokens] = tokens == tokens_when_longer
        if tokens != tokens_when_longer:
            lower = _MARGIN * _tokens_a_piece(tokens, asked)
            self._least_a_piece = min(self._least_a_piece, lower)
