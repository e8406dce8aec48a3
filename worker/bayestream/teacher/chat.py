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
from bayestream.teacher import prompt
from bayestream.teacher.replies import REFUSED, TOO_LONG, UNREADABLE, Choices, Failure, Reply
from bayestream.text.documents import Document

_KEY_NAMES = ("BAYESTREAM_LLM_KEY", "OPENAI_API_KEY")
_FORMS = 4
_LONGEST_WAIT = 3600.0
_TOO_LONG = re.compile(r"context[ _](length|size|window)|prompt is too long", re.IGNORECASE)
_OF_THE_FORM = re.compile(r"response_format|\bformat\b|schema|grammar")
_FILTERED = re.compile(r"content_(filter|policy)|invalid_prompt")
_REMEDIES = {
    401: f"set {_KEY_NAMES[0]} to a key that it accepts",
    404: "check the name in --llm, and that --endpoint is the server's base, often ending in /v1",
    405: "--endpoint must be the server's base, which often ends in /v1",
}


class _Message(msgspec.Struct):
    content: str | None = None
    refusal: str | None = None


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _Completion(msgspec.Struct):
    choices: list[_Choice]


def _key() -> str:
    for name in _KEY_NAMES:
        if key := os.environ.get(name, "").strip():
            if not re.fullmatch(r"[!-~]+", key):
                raise InvalidInput(f"{name} goes in a header, so must be ASCII with no spaces")
            return key
    return "none"  # The client insists on one, and a local server ignores it.


def _base(endpoint: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(endpoint)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return endpoint.rstrip("/").removesuffix("/chat/completions")
    raise InvalidInput("--endpoint takes a URL, such as http://localhost:11434/v1")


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
        self._form, self._is_form_proven = 0, False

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
            raise Failure("the endpoint did not answer within --timeout") from None
        except openai.APIConnectionError:
            raise Failure("the endpoint cannot be reached", is_outage=True) from None
        except (msgspec.DecodeError, IndexError, UnicodeError):
            raise Failure("the endpoint's reply is not a chat completion") from None
        self._is_form_proven = True
        if choice.message.refusal or choice.finish_reason == "content_filter":
            return Reply(reason=REFUSED)
        if choice.finish_reason == "length":
            return Reply(reason=UNREADABLE)
        return prompt.read_reply(choice.message.content or "", choices)

    def _refusal(self, error: openai.APIStatusError) -> Reply:
        """The server's own words are not passed on, since they may quote the text or the key."""
        status, cause = error.status_code, f"the endpoint answered {error.status_code}"
        if status in _REMEDIES:
            raise BayestreamError(f"{cause}: {_REMEDIES[status]}") from None
        if status < 400:
            raise BayestreamError(
                f"{cause}, a redirection: give its target as --endpoint"
            ) from None
        if status == 413 or (status == 400 and _TOO_LONG.search(str(error.body))):
            return Reply(reason=TOO_LONG)
        if status == 400 and _FILTERED.search(error.code or ""):
            return Reply(reason=REFUSED)
        may_be_the_form = status in (400, 422, 501) or _OF_THE_FORM.search(str(error.body))
        if may_be_the_form and not self._is_form_proven:
            self._form = (self._form + 1) % _FORMS
        if status == 403:  # Some servers say so of one text, so it is no reason to stop.
            cause += ", so the key may not use this --llm"
        elif status == 402 or error.code == "insufficient_quota":
            cause += ", as the account has no credit left"
        wait = _seconds(error.response.headers.get("retry-after"))
        raise Failure(cause, is_outage=status in (402, 429, 502, 503), wait=wait) from None
