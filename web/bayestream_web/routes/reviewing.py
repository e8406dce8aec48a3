"""Handing messages to the people who label them."""

from functools import partial
from typing import Annotated, TypedDict

from fastapi import Query
from pydantic import Field

from bayestream.results import (
    GroupReport,
    MessageInfo,
    Offered,
    Reservation,
    Suspect,
    SuspectPair,
    SuspectSender,
    Topic,
)
from bayestream_web.callers import Calling
from bayestream_web.lanes import in_lane
from bayestream_web.limits import MAX_GROUP, MAX_LIST, MAX_PASSED_OVER, MAX_REVIEW
from bayestream_web.models import Existing
from bayestream_web.routing import MODEL, Body, Routes, WithLabel

route = Routes("review")


class Reserving(Body):
    reviewer: str
    ids: list[str] = Field([], max_length=MAX_REVIEW, description="Any others are given up.")
    more: int = Field(0, ge=0, le=MAX_REVIEW)
    skip: list[str] = Field([], max_length=MAX_PASSED_OVER)


class TakingBack(Body):
    id: str
    version: str = Field(description="The one that the label was given with.")
    by: str | None = None


class Ids(Body):
    ids: list[str] = Field(max_length=MAX_LIST)


class Group(WithLabel):
    ids: list[str] = Field(max_length=MAX_GROUP)
    by: str | None = None


class SuspectsReport(TypedDict):
    suspects: list[Suspect]
    judged: int
    probably_wrong: int
    senders: list[SuspectSender]
    pairs: list[SuspectPair]


@route("GET", MODEL + "/review", "label")
def review(
    model: Existing,
    limit: Annotated[int, Query(ge=1, le=MAX_REVIEW)] = 20,
    reviewer: Annotated[str | None, Query(max_length=256)] = None,
    skip: Annotated[tuple[str, ...], Query(max_length=MAX_LIST)] = (),
) -> list[Offered]:
    """What to label next. Others are not given a `reviewer`'s items until that one asks again."""
    model.summary()
    return model.review(limit, reviewer=reviewer, skip=skip)


@route("POST", MODEL + "/review/reserve", "label")
def reserve(model: Existing, wanted: Reserving) -> Reservation:
    """Keep these messages for five more minutes, see them as they are now, and get `more`."""
    model.summary()
    return model.reserve(**dict(wanted))


@route("POST", MODEL + "/review/take-back", "label")
def take_back(model: Existing, caller: Calling, label: TakingBack) -> None:
    """Undo the one label that this sender gave with this version."""
    model.take_back(label.id, label.version, by=caller.sender(label.by))


@route("POST", MODEL + "/messages", "label")
def messages(model: Existing, wanted: Ids) -> list[MessageInfo]:
    """What these ids stand for now. Those that nothing has are left out."""
    model.summary()
    return model.messages(wanted.ids)


@route("GET", MODEL + "/topics", "label")
def topics(model: Existing, limit: Annotated[int, Query(ge=1, le=MAX_REVIEW)] = 10) -> list[Topic]:
    """Groups of like messages that wait for a label, those that the model knows least first."""
    return model.topics(limit)


@route("POST", MODEL + "/topics/label", "label")
def label_group(model: Existing, caller: Calling, group: Group) -> GroupReport:
    """Label those of these messages that still wait, as one `group` that can be undone."""
    return model.label_group(group.ids, group.given(), by=caller.sender(group.by))


@route("GET", MODEL + "/suspects", "label")
async def suspects(
    model: Existing, limit: Annotated[int, Query(ge=1, le=MAX_PASSED_OVER)] = 20
) -> SuspectsReport:
    """Examples whose label is probably wrong, likeliest first. It takes a few seedings' time."""
    found = await in_lane(model.name, partial(model.suspects, limit), is_long=True)
    return {
        "suspects": list(found),
        "judged": found.judged,
        "probably_wrong": found.probably_wrong,
        "senders": found.senders,
        "pairs": found.pairs,
    }


@route("DELETE", MODEL + "/backlog", "admin")
def forget_backlog(model: Existing, dry_run: bool = False) -> dict[str, int]:
    """Take out the rows that wait in the backlog, and return their `count`."""
    return {"count": model.forget_backlog(dry_run=dry_run)}
