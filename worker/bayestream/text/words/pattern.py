"""A user's token pattern, bounded in time."""

import re
import time
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING

from bayestream.errors import InvalidInput

if TYPE_CHECKING:
    import regex

# Processor time, so that waiting for a busy machine does not count.
_SECONDS_FOR_A_TEXT = 2.0
_SECONDS_FOR_A_TOKEN = 20e-6  # On top, so that a text is not refused merely for its length.
_SECONDS_HOLDING_THE_GIL = 0.005
_MOST_VERDICTS = 50_000
_LONGEST_REMEMBERED = 64


@lru_cache(maxsize=512)
def _compiled(pattern: str, only_ascii: bool) -> "regex.Pattern[str]":
    import regex  # Slow to import, and most models have no pattern.

    from bayestream.text.words.dialect import respell

    return regex.compile(respell(pattern, only_ascii), regex.VERSION0)


def check_pattern(pattern: str) -> None:
    try:
        re.compile(pattern)
        _compiled(pattern, True)
    except (re.error, OverflowError, RecursionError, ValueError) as error:
        raise InvalidInput(f"the token pattern is not a regular expression: {error}") from None


class TokenPattern:
    def __init__(self, pattern: str) -> None:
        check_pattern(pattern)
        self._pattern = pattern
        self._verdicts: dict[str, bool] = {}

    def matching(self, tokens: list[str]) -> list[str]:
        """The tokens of one text that match in full."""
        verdicts = {token: self._verdicts.get(token) for token in tokens}
        new = [token for token, verdict in verdicts.items() if verdict is None]
        if new:
            # Before the clock starts, because compiling takes a while.
            compiled = {
                only_ascii: _compiled(self._pattern, only_ascii)
                for only_ascii in set(map(str.isascii, new))
            }
            deadline = time.thread_time() + _SECONDS_FOR_A_TEXT
            for token in new:
                deadline += _SECONDS_FOR_A_TOKEN
                verdicts[token] = verdict = self._match(compiled[token.isascii()], token, deadline)
                self._remember(token, verdict)
        return list(filter(verdicts.__getitem__, tokens))

    def _remember(self, token: str, verdict: bool) -> None:
        if len(self._verdicts) >= _MOST_VERDICTS:
            self._verdicts.clear()
        if len(token) <= _LONGEST_REMEMBERED:
            self._verdicts[token] = verdict

    def _match(self, compiled: "regex.Pattern[str]", token: str, deadline: float) -> bool:
        # Letting other threads run is slow, so only a long match does. The clock of `regex` also
        # counts their time, so a timeout stands only when this thread has used its own.
        patient = False
        with suppress(MemoryError):  # How `regex` says that it has too much to backtrack over.
            while (left := deadline - time.thread_time()) > 0:
                timeout = left + _SECONDS_HOLDING_THE_GIL if patient else _SECONDS_HOLDING_THE_GIL
                try:
                    found = compiled.fullmatch(token, concurrent=patient, timeout=timeout)
                except TimeoutError:
                    patient = True
                else:
                    return found is not None
        raise InvalidInput(
            f"the token pattern {self._pattern!r} backtracks on this text past the limit of "
            f"{_SECONDS_FOR_A_TEXT:g} s: use a pattern without a repeat inside a repeat"
        )
