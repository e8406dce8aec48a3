"""Refused messages."""

from itertools import islice
from typing import Annotated, TypedDict

from fastapi import Query
from pydantic import Field

from bayestream.results import DeadLetter, ReplayReport
from bayestream_web.limits import MAX_LIST
from bayestream_web.models import Existing
from bayestream_web.routing import MODEL, Body, Routes

route = Routes("dead letters")

_LONGEST_FIELD = 1000  # characters


class Listing(Body):
    limit: int = Field(50, ge=1, le=MAX_LIST)
    newest_first: bool = False
    after: str | None = Field(None, description="The last letter of the page before.")
    id: str | None = Field(None, description="Only this letter, with its fields in full.")


class Letters(Body):
    ids: list[str] = Field([], max_length=MAX_LIST, description="With none, all.")


class Replaying(Letters):
    changes: dict[str, str] = Field({}, description="Fields to set. An empty one is removed.")


class Discarding(Letters):
    until: str | None = Field(None, description="The newest letter that was seen. Later ones stay.")
    dry_run: bool = False


class Discarded(TypedDict):
    discarded: int


@route("GET", MODEL + "/dead", "admin")
def dead_letters(model: Existing, wanted: Annotated[Listing, Query()]) -> list[DeadLetter]:
    """The refused messages, with the first 1,000 characters of each field."""
    model.summary()
    letters = model.dead_letters(newest_first=wanted.newest_first, after=wanted.after)
    if wanted.id:
        return list(islice((each for each in letters if each["id"] == wanted.id), 1))
    return [
        {**each, "fields": {name: value[:_LONGEST_FIELD] for name, value in each["fields"].items()}}
        for each in islice(letters, wanted.limit)
    ]


@route("POST", MODEL + "/dead/replay", "admin")
def replay(model: Existing, letters: Replaying) -> ReplayReport:
    """Send dead letters again. One that is still no message stays, and `reasons` says why."""
    model.summary()
    return model.replay(**dict(letters))


@route("POST", MODEL + "/dead/discard", "admin")
def discard(model: Existing, letters: Discarding) -> Discarded:
    """Delete dead letters."""
    model.summary()
    return {"discarded": model.discard(**dict(letters))}
