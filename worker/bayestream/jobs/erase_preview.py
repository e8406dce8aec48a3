"""The `version` of an erase's dry run, which holds the erase to what that showed.

It has a short digest for each id and each text, not one for them all. On a busy model a shown
message may be answered or trimmed at any moment, and that is no reason to refuse.
"""

from base64 import urlsafe_b64encode
from collections.abc import Iterable
from hashlib import blake2b

import orjson

from bayestream.errors import InvalidInput, Stale
from bayestream.problems import problem
from bayestream.text.phrases import Phrase

_MARK_BYTES = 6
_MARK_LENGTH = 8  # in base64

Texts = Iterable[tuple[str, str]]  # each with its id


class Preview:
    def __init__(self, version: str | None, phrase: Phrase | None, whole_words: bool) -> None:
        """With no version, nothing was shown, and the erase takes whatever it finds."""
        if not isinstance(version, str | None):
            raise InvalidInput(problem("invalid_argument.erase_version"))
        self._search = ascii((phrase.text, bool(whole_words))) if phrase else ""
        self._is_binding = version is not None
        marks = version or ""
        self._shown = {marks[n : n + _MARK_LENGTH] for n in range(0, len(marks), _MARK_LENGTH)}

    def _mark(self, *parts: str) -> str:
        digest = blake2b(orjson.dumps([self._search, *parts]), digest_size=_MARK_BYTES).digest()
        return urlsafe_b64encode(digest).decode()

    def _marks(self, ids: Iterable[str], texts: Texts) -> set[str]:
        return {
            self._mark("search"),
            *(self._mark("id", key) for key in ids),
            *(self._mark("text", key, text) for key, text in texts if text),
        }

    def version(self, ids: Iterable[str], texts: Texts, left_out: Iterable[str]) -> str:
        marks = self._marks(ids, texts) | {self._mark("left out", key) for key in left_out}
        return "".join(sorted(marks))

    def showed(self, key: str) -> bool:
        return self._is_binding and self._mark("id", key) in self._shown

    def left_out(self, key: str) -> bool:
        return self._mark("left out", key) in self._shown

    def require_shown(self, ids: Iterable[str], texts: Texts) -> None:
        if self._is_binding and not self._marks(ids, texts) <= self._shown:
            raise Stale(problem("stale_preview.erase"))
