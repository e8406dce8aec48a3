"""An OpenAI-compatible chat endpoint as the teacher."""

import math
import os
import re
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import msgspec
import openai

from bayestream.errors import BayestreamError, InvalidInput
from bayestream.problems import problem
from bayestream.results import Problem
from bayestream.teacher import prompt
from bayestream.teacher.replies import REFUSED, TOO_LONG, UNREADABLE, Choices, Failure, Reply
from bayestream.text.documents import Document

_KEY_NAMES = ("BAYESTREAM_LLM_KEY", "OPENAI_API_KEY")
_FORMS = 4
_LONGEST_WAIT = 3600.0
_TOO_LONG = re.compile(r"context[ _](length|size|window)|prompt is too long", re.IGNORECASE)
_OF_THE_FORM = re.compile(r"response_format|\bformat\b|schema|grammar")
_FILTERED = re.compile(r"content_(filter|policy)|invalid_prompt")


class _ChatMessage(msgspec.Struct):
    content: str | None = None
    refusal: str | None = None


class _Choice(msgspec.Struct):
    message: _ChatMessage
    finish_reason: str | None = None


class _Completion(msgspec.Struct):
    choices: list[_Choice]


def _key() -> str:
    for name in _KEY_NAMES:
        if key := os.environ.get(name, "").strip():
            if not re.fullmatch(r"[!-~]+", key):
                raise InvalidInput(problem("invalid_llm_key", variable=name))
            return key
    return "none"  # The client insists on one, and a local server ignores it.


def _base(endpoint: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(endpoint)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return endpoint.rstrip("/").removesuffix("/chat/completions")
    raise InvalidInput(problem("invalid_endpoint"))


def _options(form: int, choices: Choices) -> dict[str, Any]:
    """Best first. Reasoning models refuse a temperature, and some servers a schema, or any form."""
    schema = {"name": "labelling", "strict": True, "schema": prompt.schema(choices)}
    structured = {"response_format": {"type": "json_schema", "json_schema": schema}}
    as_json = {"response_format": {"type": "json_object"}}
    return (structured | {"temperature": 0}, structured, as_json | {"temperature": 0}, {})[form]


def _seconds(retry_after: str | None) -> float | None:
    with suppress(ValueError):
        if math.isfinite(seconds := float(retry_after or "")) and seconds > 0:
            return min(seconds, _LONGEST_WAIT)
    return None


def _set_up_wrongly(status: int) -> Problem | None:
    """A refusal that no retry will mend."""
    if status == 401:
        return problem("endpoint_refused.key", status=status, variable=_KEY_NAMES[0])
    if status == 404:
        return problem("endpoint_refused.not_found", status=status)
    if status == 405:
        return problem("endpoint_refused.method", status=status)
    if status < 400:
        return problem("endpoint_refused.redirection", status=status)
    return None


class Chat:
    def __init__(self, endpoint: str, llm: str, timeout: float) -> None:
        self.name = llm
        self._client = openai.OpenAI(
            base_url=_base(endpoint),
            api_key=_key(),
            timeout=timeout,
            max_retries=0,  # Every try must come out of the budget.
            http_client=openai.DefaultHttpxClient(follow_redirects=False),
        )
        self._form = 0
        self._is_form_proven = False

    def close(self) -> None:
        self._client.close()

    def __call__(self, document: Document, choices: Choices) -> Reply:
        try:
            response = self._client.chat.completions.with_raw_response.create(
                model=self.name,
                messages=prompt.conversation(document, choices),
                **_options(self._form, choices),
            )
            choice = msgspec.json.decode(response.content, type=_Completion).choices[0]
        except openai.APIStatusError as error:
            return self._refusal(error)
        except openai.APITimeoutError:
            raise Failure(problem("endpoint_timeout")) from None
        except openai.APIConnectionError:
            raise Failure(problem("endpoint_unreachable"), is_outage=True) from None
        except (msgspec.DecodeError, IndexError, UnicodeError):
            raise Failure(problem("endpoint_unreadable")) from None
        self._is_form_proven = True
        if choice.message.refusal or choice.finish_reason == "content_filter":
            return Reply(reason=REFUSED)
        if choice.finish_reason == "length":
            return Reply(reason=UNREADABLE)
        return prompt.read_reply(choice.message.content or "", choices)

    def _refusal(self, error: openai.APIStatusError) -> Reply:
        """The server's own words are not passed on, since they may quote the text or the key."""
        status = error.status_code
        if cause := _set_up_wrongly(status):
            raise BayestreamError(cause) from None
        if status == 413 or (status == 400 and _TOO_LONG.search(str(error.body))):
            return Reply(reason=TOO_LONG)
        if status == 400 and _FILTERED.search(error.code or ""):
            return Reply(reason=REFUSED)
        may_be_the_form = status in (400, 422, 501) or _OF_THE_FORM.search(str(error.body))
        if may_be_the_form and not self._is_form_proven:
            self._form = (self._form + 1) % _FORMS
        if status == 403:  # Some servers say so of one text, so it is no reason to stop.
            cause = problem("endpoint_refused.forbidden", status=status)
        elif status == 402 or error.code == "insufficient_quota":
            cause = problem("endpoint_refused.credit", status=status)
        else:
            cause = problem("endpoint_refused", status=status)
        wait = _seconds(error.response.headers.get("retry-after"))
        raise Failure(cause, is_outage=status in (402, 429, 502, 503), wait=wait) from None
