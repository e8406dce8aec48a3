"""Where an LLM's server is, and which key it may be sent."""

import os
import re
from contextlib import suppress
from typing import Any
from urllib.parse import SplitResult, parse_qsl, urlsplit, urlunsplit

import openai

from bayestream.errors import InvalidInput
from bayestream.problems import problem
from bayestream.results import Problem

_OWN_KEY, _OPENAI_KEY = "BAYESTREAM_LLM_KEY", "OPENAI_API_KEY"
_NO_KEY = "none"  # The client insists on one.
# It must match all that precedes the path, so that no parser can find another host there.
_OF_OPENAI = re.compile(r"https://([a-z]+\.)?api\.openai\.com(:443)?", re.IGNORECASE | re.ASCII)


def _parts_of(url: str) -> SplitResult:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts
    raise InvalidInput(problem("invalid_endpoint"))


def _key_in(variable: str) -> str:
    return os.environ.get(variable, "").strip()


class Endpoint:
    def __init__(self, url: str) -> None:
        self._parts = parts = _parts_of(url)
        self._is_openai = bool(_OF_OPENAI.fullmatch(f"{parts.scheme}://{parts.netloc}"))
        has_only_openais = _key_in(_OPENAI_KEY) and not _key_in(_OWN_KEY)
        self._variable = _OPENAI_KEY if has_only_openais and self._is_openai else _OWN_KEY
        self._is_key_withheld = has_only_openais and not self._is_openai
        self._key = _key_in(self._variable)
        if not re.fullmatch(r"[!-~]*", self._key):
            raise InvalidInput(problem("invalid_llm_key", variable=self._variable))

    def connect(self, timeout: float) -> openai.OpenAI:
        parts = self._parts
        path = parts.path.rstrip("/").removesuffix("/chat/completions")
        query = dict(parse_qsl(parts.query, keep_blank_values=True))
        is_azure = "api-version" in query
        return openai.OpenAI(
            base_url=urlunsplit((parts.scheme, parts.netloc, path, "", "")),
            default_query=query,
            api_key=self._key or _NO_KEY,
            default_headers={"api-key": self._key} if is_azure and self._key else {},
            timeout=timeout,
            max_retries=0,  # Every try must come out of the budget.
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False, event_hooks={"request": [self._trim_headers]}
            ),
        )

    def _trim_headers(self, request: Any) -> None:
        """The client also takes the ids of an OpenAI account from the environment."""
        if not self._is_openai:
            request.headers.pop("openai-organization", None)
            request.headers.pop("openai-project", None)
        if not self._key and request.headers.get("authorization") == f"Bearer {_NO_KEY}":
            del request.headers["authorization"]

    def key_problem(self, status: int) -> Problem:
        if self._is_key_withheld:
            return problem(
                "endpoint_refused.withheld_key", status=status, variable=_OWN_KEY, kept=_OPENAI_KEY
            )
        return problem("endpoint_refused.key", status=status, variable=self._variable)
