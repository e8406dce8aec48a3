"""Every failure as JSON, with the cause that the CLI would give."""

import json
from collections.abc import Mapping
from typing import Any, NotRequired, TypedDict

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from bayestream import BayestreamError, InvalidInput, Stale, UnknownId, UnknownModel, Unreachable
from bayestream.results import Problem

EXPECTED = (HTTPException, RequestValidationError, ClientDisconnect, BayestreamError)

_OF_LIBRARY = [
    (UnknownModel, 404, "unknown_model"),
    (UnknownId, 404, "unknown_id"),
    (Stale, 409, "stale"),
    (InvalidInput, 422, "invalid_input"),
    (Unreachable, 503, "unreachable"),
    (BayestreamError, 503, "failed"),
]
_OF_STATUS = {
    401: "unauthorized",
    403: "forbidden",
    404: "unknown_route",
    405: "unknown_route",
    413: "too_large",
    503: "unreachable",
}


class Question(TypedDict):
    text: str
    choices: list[str]


class Error(TypedDict):
    error: str
    code: str
    problem: Problem
    question: NotRequired[Question]


def web_problem(code: str, message: str) -> Problem:
    """A problem of the request itself, which the library's catalogue does not word."""
    return {"code": code, "message": message, "page_message": message}


class Refused(HTTPException):
    """A refusal with a status of HTTP's own."""

    def __init__(
        self, status: int, code: str, message: str, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(status, message, headers)
        self.problem = web_problem(code, message)


class Undecided(InvalidInput):
    """The request can be taken in several ways, and the caller must choose."""

    def __init__(self, cause: Problem, question: Question) -> None:
        super().__init__(cause)
        self.question = question


def _body(code: str, problem: Problem) -> Error:
    return {"error": problem["message"], "code": code, "problem": problem}


def _reply(status: int, body: Error, headers: Mapping[str, str] | None = None) -> Response:
    retry = {"Retry-After": "1"} if status == 503 else None
    # Not orjson: a cause may quote half of a surrogate pair.
    return Response(json.dumps(body), status, headers or retry, "application/json")


def _first_mistake(error: RequestValidationError) -> str:
    mistake: Mapping[str, Any] = error.errors()[0]
    if mistake["type"] == "json_invalid":
        return f"the body is not valid JSON: {mistake['ctx']['error']}"
    place = ".".join(map(str, mistake["loc"][1:] or mistake["loc"]))
    return f"{place[:100]}: {mistake['msg']}"


def refusal(error: Exception) -> Response:
    if isinstance(error, HTTPException):
        code = _OF_STATUS.get(error.status_code, "invalid_input")
        problem = error.problem if isinstance(error, Refused) else web_problem(code, error.detail)
        return _reply(error.status_code, _body(code, problem), error.headers)
    if isinstance(error, RequestValidationError):
        error = InvalidInput(web_problem("bad_request", _first_mistake(error)))
    elif isinstance(error, ClientDisconnect):
        error = InvalidInput(web_problem("bad_request", "the body ended early"))
    for kind, status, code in _OF_LIBRARY:
        if isinstance(error, kind):
            body = _body(code, error.problem)
            if isinstance(error, Undecided):
                body["question"] = error.question
            return _reply(status, body)
    unexpected = web_problem("unexpected", "an unexpected error: see the server's log")
    return _reply(500, _body("failed", unexpected))


def answer_errors(app: FastAPI) -> None:
    async def handle(_: Request, error: Exception) -> Response:
        return refusal(error)

    for kind in (*EXPECTED, Exception):
        app.add_exception_handler(kind, handle)
