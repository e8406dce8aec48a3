"""The one reading of what an LLM's server sent back, whichever provider's it is.

It gives what the LLM wrote, or raises a Failure, or a BayestreamError if no retry can help. The
server's own words are never passed on, since they may quote the text or the key.
"""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import orjson

from bayestream.errors import BayestreamError
from bayestream.problems import problem
from bayestream.teacher.endpoint import Endpoint
from bayestream.teacher.replies import FAILED, REFUSED, TOO_LONG, UNREADABLE, Failure, Unusable

_LONGEST_WAIT = 3600.0
_AWAY = (429, 502, 503, 529)
_BAD_KEY = re.compile(
    r"api[ _]key (is )?(not valid|invalid|expired)|api_key_invalid|pass a valid api key"
    r"|(invalid|incorrect|missing)[ _](api[ _]key|authori[sz]ation)"
)
_NO_CREDIT = re.compile(
    r"credit balance|insufficient[ _](quota|credits?|balance|funds)|billing_hard_limit"
    r"|budget_exceeded|api usage limits"
)
_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|prompt is too long|maximum number of tokens allowed"
)
_FILTERED = re.compile(r"content_(filter|policy)|invalid_prompt|flagged")
_OF_THE_FORM = re.compile(r"response_format|\bformat\b|schema|grammar")


class Completion(NamedTuple):
    written: str
    prompt_tokens: int  # 0 if the server does not tell


class BadRequest(Failure):
    """The server may take the same question in a plainer form."""


def _at(found: Any, *path: str | int) -> Any:
    try:
        for step in path:
            found = found[step]
    except (LookupError, TypeError):
        return None
    return found


def _seconds(retry_after: str | None) -> float | None:
    with suppress(ValueError):
        if math.isfinite(seconds := float(retry_after or "")) and seconds > 0:
            return min(seconds, _LONGEST_WAIT)
    return None


def _status_in(error: object) -> int:
    """A gateway that has already sent its 200 gives the real status in the body. Otherwise 0."""
    code = str(_at(error, "code"))
    return int(code) if re.fullmatch(r"[45][0-9][0-9]", code) else 0


def _text_of(content: object) -> str:
    """In a list of parts, the LLM's thinking is a part of another type."""
    if isinstance(content, list):
        return "".join(_text_of(_at(e, "text")) for e in content if _at(e, "type") == "text")
    return content if isinstance(content, str) else ""


def too_long() -> Unusable:
    return Unusable(problem("unusable_reply.too_long"), TOO_LONG)


def _refused() -> Unusable:
    return Unusable(problem("unusable_reply.refused"), REFUSED)


@dataclass(frozen=True)
class Response:
    endpoint: Endpoint
    asked: str  # all the words of the prompt
    status: int
    body: bytes
    retry_after: str | None

    def read(self) -> Completion:
        if self.status >= 300:
            raise self._refusal(self.status, self.body.decode(errors="replace"))
        try:
            whole = orjson.loads(self.body)
        except orjson.JSONDecodeError:
            raise Failure(problem("endpoint_unreadable")) from None
        if isinstance(choice := _at(whole, "choices", 0), dict):
            tokens = _at(whole, "usage", "prompt_tokens")
            return Completion(self._written(choice), tokens if isinstance(tokens, int) else 0)
        if error := _at(whole, "error") or _at(whole, 0, "error"):
            raise self._refusal(_status_in(error), str(error))
        raise Failure(problem("endpoint_unreadable"))

    def _written(self, choice: dict[str, Any]) -> str:
        finish, message = str(choice.get("finish_reason")).lower(), choice.get("message")
        if (error := choice.get("error")) or finish == "error":
            if 400 <= (status := _status_in(error)) < 500:
                raise self._refusal(status, str(error))
            raise Unusable(problem("unusable_reply.error"), FAILED)
        if finish in ("length", "model_length"):
            raise Unusable(problem("unusable_reply.length"), UNREADABLE)
        # Gemini adds its reason to the name, and sends no message.
        if finish.startswith("content_filter") or _at(message, "refusal"):
            raise _refused()
        if message is None:
            raise Failure(problem("endpoint_unreadable")) if "text" in choice else _refused()
        return _text_of(_at(message, "content"))

    def _refusal(self, status: int, error: str) -> Exception:
        """The status is 0 for an error that has none."""
        asked, shown = self.asked.lower(), status or self.status

        def says(words: re.Pattern[str]) -> bool:
            """In its own words. A ticket that it quotes may well be about a key or a credit."""
            return any(each[0] not in asked for each in words.finditer(error.lower()))

        is_vague = status in (0, 400, 403, 422)
        wait = _seconds(self.retry_after)
        if status == 401 or (is_vague and says(_BAD_KEY)):
            return BayestreamError(self.endpoint.key_problem(shown))
        if status == 404:
            return BayestreamError(problem("endpoint_refused.not_found", status=status))
        if status == 405:
            return BayestreamError(problem("endpoint_refused.method", status=status))
        if 300 <= status < 400:
            return BayestreamError(problem("endpoint_refused.redirection", status=status))
        if status == 402 or says(_NO_CREDIT):
            cause = problem("endpoint_refused.credit", status=shown)
            return Failure(cause, is_outage=True, wait=wait)
        if status in _AWAY:
            return Failure(problem("endpoint_refused", status=status), is_outage=True, wait=wait)
        if status == 413 or says(_TOO_LONG):
            return too_long()
        if is_vague and says(_FILTERED):
            return _refused()
        if status == 403:  # Some servers say so of one text, so it is no reason to stop.
            return Failure(problem("endpoint_refused.forbidden", status=status), wait=wait)
        key = "endpoint_refused" if status else "endpoint_refused.in_the_body"
        kind = BadRequest if status in (400, 422, 501) or says(_OF_THE_FORM) else Failure
        return kind(problem(key, status=shown), wait=wait)
