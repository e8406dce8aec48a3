"""Finding, reviewing and correcting examples."""

import csv
import io
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from typing import Annotated, Literal

import orjson
from fastapi import Query
from fastapi.responses import StreamingResponse
from pydantic import AwareDatetime, Field, StrictInt

from bayestream import Settings
from bayestream.files import csv_rows
from bayestream.results import (
    EraseReport,
    ExampleInfo,
    ExamplePage,
    HistoryEntry,
    ReviewItem,
    UndoReport,
)
from bayestream_web.limits import MAX_CHANGES_SHOWN, MAX_LIST, MAX_REVIEW
from bayestream_web.models import Existing
from bayestream_web.routing import MODEL, Body, Routes

route = Routes("examples")

_SUGGESTIONS = 9  # One for each number key.
_ROWS_A_CHUNK = 500

Ids = Annotated[list[str], Field(max_length=MAX_LIST)]


class Selection(Body):
    label: str | None = None
    by: str | None = None
    since: AwareDatetime | None = None
    until: AwareDatetime | None = None


class Search(Selection):
    containing: str | None = None


class PagedSearch(Search):
    after: str | None = Field(None, description="The `next` of the page before.")
    limit: int = Field(50, ge=1, le=MAX_LIST)


class Download(Search):
    format: Literal["csv", "jsonl"] = "csv"


class Labelling(Body):
    label: str | StrictInt
    by: str | None = None
    at: str | StrictInt | None = None


class Undoing(Selection):
    ids: Ids | None = None
    undone_by: str | None = None
    dry_run: bool = False


class Erasing(Body):
    ids: Ids = Field(default_factory=list)
    containing: str | None = None
    dry_run: bool = False


class Offered(ReviewItem):
    probabilities: dict[str, float]  # as the model is now


class Undone(UndoReport):
    until: str  # with this, an undo reaches no label that was given after its dry run


@route("GET", MODEL + "/examples")
def examples(model: Existing, search: Annotated[PagedSearch, Query()]) -> ExamplePage:
    """A page of the kept examples, newest first. It may be short before the last."""
    return model.example_page(**dict(search))


def _csv(examples: Iterator[ExampleInfo], settings: Settings) -> Iterator[bytes]:
    yield "\N{BYTE ORDER MARK}".encode()  # Without it, Excel misreads UTF-8.
    for row in csv_rows(examples, settings):
        csv.writer(written := io.StringIO()).writerow(row)
        yield written.getvalue().encode()


@route("GET", MODEL + "/download", response_class=StreamingResponse)
def download(model: Existing, search: Annotated[Download, Query()]) -> StreamingResponse:
    """The kept examples as a file that `seed` reads, oldest first."""
    found = model.examples(**search.model_dump(exclude={"format"}))
    if search.format == "csv":
        lines, kind = _csv(found, model.configure()), "text/csv"
    else:
        lines, kind = (orjson.dumps(each) + b"\n" for each in found), "application/jsonl"
    return StreamingResponse(
        iter(lambda: b"".join(islice(lines, _ROWS_A_CHUNK)), b""),
        headers={"Content-Disposition": f'attachment; filename="{model.name}.{search.format}"'},
        media_type=kind,
    )


@route("PUT", MODEL + "/examples/{id:text}/label")
def label(model: Existing, id: str, given: Labelling) -> None:
    """Label a predicted message, or relabel an example."""
    model.summary()
    model.label(id, str(given.label), by=given.by, at=given.at)


@route("DELETE", MODEL + "/examples/{id:text}")
def forget(model: Existing, id: str, at: str | None = None) -> None:
    """Take an example out of the model."""
    model.summary()
    model.forget(id, at=at)


@route("GET", MODEL + "/history")
def history(model: Existing, id: str) -> list[HistoryEntry]:
    """An example's labels, oldest first, each with when and by whom."""
    return model.history(id)


@route("GET", MODEL + "/review")
def review(
    model: Existing,
    limit: Annotated[int, Query(ge=1, le=MAX_REVIEW)] = 20,
    reviewer: Annotated[str | None, Query(max_length=256)] = None,
    skip: Annotated[tuple[str, ...], Query(max_length=MAX_LIST)] = (),
) -> list[Offered]:
    """What to label next. Others are not given a `reviewer`'s items until that one asks again."""
    model.summary()
    items = model.review(limit, reviewer=reviewer, skip=skip)
    messages = [{"text": item["text"], "document_parts": item} for item in items]
    answers = model.predict_many(messages, top=_SUGGESTIONS)
    return [
        {**item, "probabilities": answer.probabilities}
        for item, answer in zip(items, answers, strict=True)
    ]


@route("POST", MODEL + "/undo")
def undo(model: Existing, what: Undoing) -> Undone:
    """Take back labels. `changes` has only the latest 100."""
    until = what.until or datetime.now(UTC)
    if what.dry_run:
        what.until = until
    report = model.undo(**dict(what))
    return {**report, "changes": report["changes"][-MAX_CHANGES_SHOWN:], "until": until.isoformat()}


@route("POST", MODEL + "/erase")
def erase(model: Existing, what: Erasing) -> EraseReport:
    """Remove these ids, and every message that contains that text, from every key."""
    model.summary()
    return model.erase(**dict(what))
