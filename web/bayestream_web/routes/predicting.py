"""Predicting and learning. The library checks the messages, so the causes are the CLI's."""

import asyncio
from functools import partial
from typing import Annotated, Any, NotRequired, TypedDict

import msgspec
import orjson
from fastapi import Query, Request, Response
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from bayestream import InvalidInput, UnknownId
from bayestream.results import PassedOver, PredictionJson
from bayestream_web.callers import Calling
from bayestream_web.errors import EXPECTED, refusal, web_problem
from bayestream_web.guard import PREDICT_PATH
from bayestream_web.lanes import in_lane
from bayestream_web.limits import MAX_LIST
from bayestream_web.models import Existing, Models, Name, Served
from bayestream_web.routing import MODEL, Routes, as_json

route = Routes("messages")

_LARGEST_GATHERED = 16 * 1024  # bytes; a long text would hold up the others

_NAME = {"type": ["string", "integer"]}
_MESSAGE = {
    "type": "object",
    "description": "Also the model's own fields and attributes. Anything else is ignored.",
    "properties": {
        "text": {"type": "string"},
        "id": _NAME,
        "label": _NAME,
        "labels": {"type": "array", "items": _NAME, "description": "For a multi-label model."},
        "by": {"type": "string"},
        "at": {"type": ["string", "integer"], "description": "When the label was given."},
        "version": {"type": "string", "description": "Beside a lone `id` and `label`."},
        "meta": {},
        "raw_mail": {"type": "string"},
    },
}
_MESSAGES = {"anyOf": [_MESSAGE, {"type": "array", "items": _MESSAGE, "maxItems": MAX_LIST}]}

Top = Annotated[int | None, Query(ge=0, description="Labels with a probability: 5, or 0 for all.")]
MinConfidence = Annotated[float | None, Query(ge=0, le=1, description="Decline below this.")]


class Learned(TypedDict):
    id: str
    passed_over: NotRequired[PassedOver]


def _takes(schema: dict[str, Any]) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


def _bad_request(cause: str) -> InvalidInput:
    return InvalidInput(web_problem("bad_request", cause))


def _messages(body: bytes) -> tuple[list[dict[str, Any]], bool]:
    """With whether they came as a list."""
    try:
        given = orjson.loads(body)
    except orjson.JSONDecodeError as error:
        raise _bad_request(f"the body is not valid UTF-8 JSON: {error}") from None
    if isinstance(given, dict):
        return [given], False
    if isinstance(given, list) and len(given) > MAX_LIST:
        raise HTTPException(413, f"the list has {len(given):,} messages; the limit is {MAX_LIST:,}")
    if not (isinstance(given, list) and all(isinstance(each, dict) for each in given)):
        raise _bad_request('send a message, such as {"text": "hello"}, or a list of them')
    return given, True


def _put_back_meta(replies: list[dict[str, Any]], messages: bytes) -> None:
    """As it was written, since parsing it has rounded its long numbers."""
    written = msgspec.json.decode(messages, type=list[dict[str, msgspec.Raw]])
    for reply, message in zip(replies, written, strict=True):
        if "meta" in reply:
            reply["meta"] = orjson.Fragment(bytes(message["meta"]))


def _simplest(message: dict[str, Any]) -> Any:
    """A bare text is quicker for the library."""
    text = message.get("text")
    return text if len(message) == 1 and isinstance(text, str) else message


async def _predict(
    request: Request, models: Models, name: str, options: dict[str, Any]
) -> Response:
    body = await request.body()
    opened = await models.existing(name)
    messages, is_list = _messages(body)
    if is_list or options or len(body) > _LARGEST_GATHERED:
        answers = await asyncio.to_thread(opened.predict, [*map(_simplest, messages)], **options)
    else:
        answers = [await opened.gatherer.ask(_simplest(messages[0]))]
    replies = [each.as_dict() for each in answers]
    if any("meta" in each for each in replies):
        _put_back_meta(replies, body if is_list else b"[%b]" % body)
    return as_json(replies if is_list else replies[0])


class Shortcut:
    """Takes plain predictions past FastAPI, whose own work costs more than a gathered one."""

    def __init__(self, app: ASGIApp, models: Models) -> None:
        self._app = app
        self._models = models

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        is_plain = scope.get("method") == "POST" and not scope["query_string"]
        if is_plain and (found := PREDICT_PATH.fullmatch(scope["path"])):
            try:
                app = await _predict(Request(scope, receive), self._models, found[1], {})
            except EXPECTED as error:
                app = refusal(error)
        await app(scope, receive, send)


@route(
    "POST",
    MODEL + "/predict",
    "predict",
    returns=PredictionJson | list[PredictionJson],
    openapi_extra=_takes(_MESSAGES),
)
async def predict(
    request: Request,
    models: Served,
    model: Name,
    top: Top = None,
    min_confidence: MinConfidence = None,
) -> Response:
    """Classify a message, or a list of them. One with an `id` is kept, to be labelled later."""
    options = {"top": top, "min_confidence": min_confidence}
    given = {name: value for name, value in options.items() if value is not None}
    return await _predict(request, models, model, given)


@route("POST", MODEL + "/explain", "label", openapi_extra=_takes(_MESSAGE))
async def explain(request: Request, model: Existing) -> dict[str, Any]:
    """A prediction with `scores`, `prior` and `evidence`. The message is not kept."""
    messages, is_list = _messages(await request.body())
    if is_list:
        raise _bad_request("only one message can be explained at a time")
    await in_lane(model.name, model.summary)
    reply = await in_lane(model.name, partial(model.explain, messages[0] | {"id": None}))
    _put_back_meta([reply], b"[%b]" % await request.body())
    return reply


@route("POST", MODEL + "/examples", "label", openapi_extra=_takes(_MESSAGES))
async def learn(
    request: Request, models: Served, caller: Calling, model: Name
) -> Learned | list[Learned]:
    """Learn a message, or a list of them. With an `id`, a retry counts once.

    An admin's first example makes the model. A lone `id` and `label` label a kept message.
    """
    messages, is_list = _messages(await request.body())
    if caller.name:
        messages = [each | {"by": caller.name} for each in messages]
    opened = models.get(model)
    if not caller.may("admin"):
        await in_lane(model, opened.summary)
    try:
        ids = await in_lane(model, partial(opened.learn_many, messages))
    except UnknownId:
        await in_lane(model, opened.summary)  # It may be the model that is unknown.
        raise
    if ids:
        await models.existing(model)  # To keep it open, and to give it its worker.
    learned = [Learned(id=each) for each in ids]
    passed_over = {each["id"]: each for each in ids.passed_over}
    for each in learned:
        if each["id"] in passed_over:
            each["passed_over"] = passed_over[each["id"]]
    return learned if is_list else learned[0]
