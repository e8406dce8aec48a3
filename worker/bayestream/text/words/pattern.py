"""A user's token pattern, bounded in time."""

import math
import re
import time
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING

from bayestream.errors import InvalidInput
from bayestream.problems import problem
from bayestream.text.words.characters import has_unassigned

if TYPE_CHECKING:
    import regex

# Processor time, so that waiting for a busy machine does not count.
_SECONDS_FOR_A_TEXT = 2.0
_SECONDS_FOR_A_TOKEN = 20e-6  # On top, so that a text is not refused merely for its length.
_SECONDS_HOLDING_THE_GIL = 0.005
_MOST_VERDICTS = 50_000
_LONGEST_REMEMBERED = 64
# `regex` writes out a repeat's least count, and multiplies those of groups within groups.
_LEAST_COUNT = re.compile(r"([)\s]?)\{\s*(\d{1,20})")
_MOST_REPEATS = 100_000


@lru_cache(maxsize=512)
def _compiled(pattern: str, only_ascii: bool = False) -> "regex.Pattern[str]":
    import regex  # Slow to import, and most models have no pattern.

    try:
        # The new line ends any comment that the pattern has, and is itself ignored.
        source = f"(?a:{pattern}(?x)\n)" if only_ascii else pattern
        return regex.compile(source, regex.VERSION0)
    except (regex.error, OverflowError, RecursionError, ValueError, KeyError) as error:
        raise InvalidInput(problem("invalid_token_pattern", cause=str(error))) from None


def check_pattern(pattern: str) -> None:
    counts = [(bool(group), int(least) or 1) for group, least in _LEAST_COUNT.findall(pattern)]
    of_groups = math.prod(least for is_group, least in counts if is_group)
    of_others = max((least for is_group, least in counts if not is_group), default=1)
    if of_groups * of_others > _MOST_REPEATS:
        raise InvalidInput(problem("invalid_token_pattern.repeats", limit=_MOST_REPEATS))
    _compiled(pattern)
    _compiled(pattern, only_ascii=True)


class TokenPattern:
    def __init__(self, pattern: str, shown: str) -> None:
        """Errors name `shown`, which is how the user wrote it."""
        self._shown = shown
        self._usual = _compiled(pattern)
        self._with_no_tables = _compiled(pattern, only_ascii=True)
        self._verdicts: dict[str, bool] = {}

    def matching(self, tokens: list[str]) -> list[str]:
        """The tokens of one text that match in full."""
        verdicts = {token: self._verdicts.get(token) for token in tokens}
        new = [token for token, verdict in verdicts.items() if verdict is None]
        if new:
            deadline = time.thread_time() + _SECONDS_FOR_A_TEXT
            for token in new:
                deadline += _SECONDS_FOR_A_TOKEN
                # What `regex` knows of newer characters changes with its version.
                compiled = self._with_no_tables if has_unassigned(token) else self._usual
                verdicts[token] = verdict = self._match(compiled, token, deadline)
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
            problem("slow_token_pattern", pattern=self._shown, seconds=_SECONDS_FOR_A_TEXT)
        )
