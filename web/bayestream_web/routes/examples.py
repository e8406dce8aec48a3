"""Finding and correcting examples."""

import csv
import io
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Annotated, Any, Literal

import orjson
from fastapi import Query, Response
from fastapi.responses import StreamingResponse
from pydantic import AwareDatetime, Field, StrictInt

from bayestream import Settings, UnknownId
from bayestream.files import csv_rows
from bayestream.results import (
    CorrectReport,
    EraseReport,
    ExampleInfo,
    ExamplePage,
    HistoryEntry,
    MessageInfo,
    PassedOver,
    UndoReport,
)
from bayestream_web.callers import Calling
from bayestream_web.errors import Refused
from bayestream_web.lanes import in_lane
from bayestream_web.limits import MAX_BODY_BYTES, MAX_LIST, MAX_PASSED_OVER
from bayestream_web.models import Existing, Name, Served
from bayestream_web.routing import MODEL, Body, Routes, WithLabel

route = Routes("examples")

_ROWS_A_CHUNK = 500

Ids = Annotated[list[str], Field(max_length=MAX_LIST)]
LeftOut = Annotated[list[str], Field(max_length=MAX_PASSED_OVER)]


class Filters(Body):
    label: str | None = None
    by: str | None = None
    since: AwareDatetime | None = None
    until: AwareDatetime | None = None
    containing: str | None = None


class PagedSearch(Filters):
    after: str | None = Field(None, description="The `next` of the page before.")
    limit: int = Field(50, ge=0, le=MAX_LIST, description="With 0, they are only counted.")


class Download(Filters):
    format: Literal["csv", "jsonl"] = "csv"


class Labelling(WithLabel):
    by: str | None = None
    at: str | StrictInt | None = None
    version: str | None = Field(None, description="Refuse if the message has another by now.")


class Correcting(WithLabel):
    message: dict[str, Any] = Field(description="Its `text`, and any fields and attributes.")
    by: str | None = None
    yes: bool = Field(False, description="Relabel even several examples that have this text.")


class Undoing(Filters):
    ids: Ids | None = None
    burst: int | None = None
    group: str | None = None
    without: LeftOut = Field([])
    undone_by: str | None = None
    version: str | None = Field(None, description="A dry run's, with its `until`.")
    dry_run: bool = False
    offset: int = Field(0, ge=0, description="How many of the latest `changes` to pass over.")
    limit: int = Field(100, ge=0, le=MAX_LIST, description="How many `changes` to list.")


class Erasing(Body):
    ids: Ids = Field([])
    containing: str | None = None
    whole_words: bool = False
    without: LeftOut = Field([])
    version: Annotated[str, Field(max_length=MAX_BODY_BYTES)] | None = Field(
        None, description="A dry run's. Refuse to take anything that it did not show."
    )
    dry_run: bool = False


@route("GET", MODEL + "/examples", "label")
def examples(model: Existing, search: Annotated[PagedSearch, Query()]) -> ExamplePage:
    """A page of the kept examples, newest first. It may be short before the last."""
    return model.example_page(**dict(search))


def _csv(examples: Iterator[ExampleInfo], settings: Settings) -> Iterator[bytes]:
    yield "\N{BYTE ORDER MARK}".encode()  # Without it, Excel misreads UTF-8.
    for row in csv_rows(examples, settings):
        written = io.StringIO()
        csv.writer(written).writerow(row)
        yield written.getvalue().encode()


@route("GET", MODEL + "/download", "admin", response_class=StreamingResponse)
def download(model: Existing, search: Annotated[Download, Query()]) -> StreamingResponse:
    """The kept examples as a file that `seed` reads, oldest first."""
    found = model.examples(**search.model_dump(exclude={"format"}))
    if search.format == "csv":
        lines = _csv(found, model.configure())
        kind = "text/csv"
    else:
        lines = (orjson.dumps(each) + b"\n" for each in found)
        kind = "application/jsonl"
    return StreamingResponse(
        iter(lambda: b"".join(islice(lines, _ROWS_A_CHUNK)), b""),
        headers={"Content-Disposition": f'attachment; filename="{model.name}.{search.format}"'},
        media_type=kind,
    )


def _done(passed_over: PassedOver | None) -> Response:
    headers = {"Passed-Over": passed_over["reason"]} if passed_over else None
    return Response(status_code=204, headers=headers)


@route("PUT", MODEL + "/examples/{id:text}/label", "label", returns=type(None))
def label(model: Existing, caller: Calling, id: str, given: Labelling) -> Response:
    """Label a predicted message, or relabel an example. The header `Passed-Over` says why not."""
    model.summary()
    sender = caller.sender(given.by)
    return _done(model.label(id, given.given(), by=sender, at=given.at, version=given.version))


@route("POST", MODEL + "/correct", "label")
def correct(model: Existing, caller: Calling, given: Correcting) -> CorrectReport:
    """Correct the answer to a text that has no id. An example with that text is relabelled."""
    return model.correct(given.message, given.given(), by=caller.sender(given.by), yes=given.yes)


@route("DELETE", MODEL + "/examples/{id:text}", "admin", returns=type(None))
def forget(
    model: Existing, caller: Calling, id: str, by: str | None = None, at: str | None = None
) -> Response:
    """Take an example out of the model. The header `Passed-Over` says why not."""
    model.summary()
    return _done(model.forget(id, by=caller.sender(by), at=at))


@route("GET", MODEL + "/history", "label")
def history(model: Existing, id: str) -> list[HistoryEntry]:
    """An example's labels, oldest first, each with when and by whom."""
    return model.history(id)


@route("GET", MODEL + "/message", "label")
def message(model: Existing, id: str) -> MessageInfo:
    """The text that a label for this id would land on, with its label and its version."""
    return model.message(id)


@route("POST", MODEL + "/undo", "label")
def undo(model: Existing, caller: Calling, what: Undoing) -> UndoReport:
    """Take back labels. Only an admin can take back those of others."""
    if not caller.may("admin"):
        if what.by not in (None, caller.name):
            raise Refused(403, "role_too_low", "this token can take back only its own labels")
        if (what.since, what.burst, what.group) != (None, None, None):  # With none, it must say by.
            what.by = caller.name
    what.undone_by = caller.sender(what.undone_by)
    report = model.undo(**what.model_dump(exclude={"offset", "limit"}))
    latest = report["changes"][::-1][what.offset : what.offset + what.limit]
    return {**report, "changes": latest[::-1]}


@route("POST", MODEL + "/erase", "admin")
async def erase(served: Served, model: Name, what: Erasing) -> EraseReport:
    """Remove these ids, and every message that contains that text, from every key."""
    opened = served.get(model)  # It need not exist, since this also finishes an interrupted drop.
    try:
        return await in_lane(model, partial(opened.erase, **dict(what)), is_long=not what.dry_run)
    except UnknownId:
        await in_lane(model, opened.summary)  # The model's name is the likelier mistake.
        raise
