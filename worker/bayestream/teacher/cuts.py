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


def _pieces(asked: str) -> int:
    return len(_PIECE.findall(asked))


class Cuts:
    """What one server's counts of tokens have shown so far."""

    def __init__(self) -> None:
        self._of_cuts: set[int] = set()
        self._longest_whole: dict[int, int] = {}  # in pieces, by each count that passed its test
        self._least_a_piece = 1.0
        # Some proxies give every reply the same count. None until that is known.
        self.is_count_real: bool | None = None

    def is_cut(self, tokens: int, asked: str) -> bool | None:
        """None if it takes a test to tell."""
        if self.is_count_real is False or not _SMALLEST_CONTEXT <= tokens <= len(asked.encode()):
            return False
        pieces = _pieces(asked)
        # A whole prompt may have the very count that a far longer one is cut to.
        if pieces * _MARGIN <= self._longest_whole.get(tokens, 0):
            return False
        if tokens in self._of_cuts:
            return True
        is_round = any((tokens - each) % size == 0 for size in _ROUND_SIZES for each in _OFFSETS)
        return None if is_round or tokens / pieces < self._least_a_piece else False

    def note_test(self, tokens: int, asked: str, tokens_when_longer: int) -> None:
        if tokens == tokens_when_longer:
            self._of_cuts.add(tokens)
            return
        pieces = _pieces(asked)
        self._longest_whole[tokens] = max(pieces, self._longest_whole.get(tokens, 0))
        self._least_a_piece = min(self._least_a_piece, _MARGIN * tokens / pieces)
