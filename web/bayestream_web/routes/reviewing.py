"""Handing messages to the people who label them."""

from typing import Annotated, TypedDict

from fastapi import Query
from pydantic import Field

from bayestream import Model
from bayestream.results import MessageInfo
from bayestream_web.limits import MAX_LIST, MAX_PASSED_OVER, MAX_REVIEW
from bayestream_web.models import Existing
from bayestream_web.routing import MODEL, Body, Routes

route = Routes("review")

_SUGGESTIONS = 9  # One for each number key.


class Reserving(Body):
    reviewer: str
    ids: list[str] = Field([], max_length=MAX_REVIEW, description="Any others are given up.")
    more: int = Field(0, ge=0, le=MAX_REVIEW)
    skip: list[str] = Field([], max_length=MAX_PASSED_OVER)


class TakingBack(Body):
    id: str
    version: str = Field(description="The one that the label was given with.")
    by: str | None = None


class Offered(MessageInfo):
    probabilities: dict[str, float]  # as the model is now


class Reserved(TypedDict):
    messages: list[Offered]
    taken: list[str]
    with_others: int


def _offered(model: Model, items: list[MessageInfo]) -> list[Offered]:
    messages = [{"text": item["text"], "document_parts": item} for item in items]
    answers = model.predict_many(messages, top=_SUGGESTIONS)
    return [
        {**item, "probabilities": answer.probabilities}
        for item, answer in zip(items, answers, strict=True)
    ]


@route("GET", MODEL + "/review")
def review(
    model: Existing,
    limit: Annotated[int, Query(ge=1, le=MAX_REVIEW)] = 20,
    reviewer: Annotated[str | None, Query(max_length=256)] = None,
    skip: Annotated[tuple[str, ...], Query(max_length=MAX_LIST)] = (),
) -> list[Offered]:
    """What to label next. Others are not given a `reviewer`'s items until that one asks again."""
    model.summary()
    return _offered(model, model.review(limit, reviewer=reviewer, skip=skip))


@route("POST", MODEL + "/review/reserve")
def reserve(model: Existing, wanted: Reserving) -> Reserved:
    """Keep these messages for five more minutes, see them as they are now, and get `more`."""
    model.summary()
    found = model.reserve(**dict(wanted))
    return {**found, "messages": _offered(model, found["messages"])}


@route("POST", MODEL + "/review/take-back")
def take_back(model: Existing, label: TakingBack) -> None:
    """Undo the one label that this sender gave with this version."""
    model.take_back(**dict(label))
