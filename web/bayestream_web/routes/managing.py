"""Making, watching and changing models. No caller can name a local path or a download."""

import os
import re
import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from fastapi import Query, Request, Response
from fastapi.responses import PlainTextResponse
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from bayestream import (
    KINDS,
    BayestreamError,
    InvalidInput,
    Model,
    list_models,
    metrics_text,
    model_names,
)
from bayestream.files import encoding_choices
from bayestream.results import (
    SERVER_FILES,
    Comparison,
    ListedModel,
    RebuildReport,
    SeedReport,
    Status,
    Summary,
)
from bayestream_web.callers import Calling
from bayestream_web.errors import Question, Undecided, web_problem
from bayestream_web.lanes import in_lane
from bayestream_web.models import Existing, Name, Served
from bayestream_web.option_fields import Names, options_in
from bayestream_web.routing import MODEL, Body, Routes

route = Routes("models")

_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


class Creating(options_in("create")):  # type: ignore[misc]
    pass


class Configuring(options_in("configure")):  # type: ignore[misc]
    pass


class Seeding(options_in("seed")):  # type: ignore[misc]
    name: str = Field("upload", description="The file's name, whose ending may tell its format.")
    only_new: bool = Field(False, description="Refuse if the model exists.")
    retry_key: str | None = Field(
        None,
        description="Any random text. `only_new` lets a repeat go on in the model that it made.",
    )
    backlog: bool = Field(False, description="Keep the rows that have no label, for review.")
    unlabelled: bool = Field(False, description="Keep every row for review, and learn none.")
    by: str | None = None
    yes: bool = Field(
        False, description="Replace other tickets, or learn doubtful labels, unasked."
    )
    answer: Names = Field([], description="A choice for each `question` so far, in order.")


class Rebuilding(options_in("rebuild")):  # type: ignore[misc]
    dry_run: bool = False
    yes: bool = Field(False, description="Even if the new model is clearly worse.")


class Dismissing(Body):
    warning: int | str = Field(description="A burst's `id`, or an unfinished file's name.")


@route("GET", "/v1/models", "label")
def models(served: Served, caller: Calling) -> list[ListedModel]:
    """The token's models, the troubled first."""
    return list_models(served.url, only=caller.sees)


@route("GET", "/v1/names", "label")
def names(served: Served, caller: Calling) -> list[str]:
    """Only the names of the token's models, in order. It is much quicker for thousands."""
    return list(filter(caller.sees, model_names(served.url)))


@route("GET", "/v1/kinds", "label")
async def kinds() -> list[str]:
    """The kinds that a new model can have."""
    return list(KINDS)


@route("GET", MODEL, "label")
def summary(model: Existing) -> Summary:
    """One model's kind and size."""
    return model.summary()


@route("PUT", MODEL, "admin")
def create(served: Served, model: Name, settings: Creating) -> dict[str, Any]:
    """Make a model, and return its settings. Doing so again changes nothing."""
    made = served.get(model).create(**settings.model_dump(exclude_defaults=True))
    return asdict(made)


@route("DELETE", MODEL, "admin", returns=type(None))
def drop(
    served: Served,
    model: Name,
    confirm: Annotated[str, Query(description="The model's name again.")] = "",
) -> Response:
    """Delete the model and its streams. The header `Out-Of-Reach` has anything left to do."""
    opened = served.get(model)  # It need not exist, since this also finishes an interrupted drop.
    if confirm != model:  # A client shortens a path whose id is `..` to this one.
        opened.summary()
        cause = "to delete the model, give its name again as `confirm`"
        raise InvalidInput(web_problem("not_confirmed", cause))
    if not served.drop(opened):
        opened.summary()  # Says that there is no such model.
    headers = None if opened.server()["embedded"] else {"Out-Of-Reach": SERVER_FILES}
    return Response(status_code=204, headers=headers)


@route("GET", MODEL + "/settings", "label")
def settings(model: Existing) -> dict[str, Any]:
    """As `bayestream configure` prints them."""
    return asdict(model.configure())


@route("PATCH", MODEL + "/settings", "admin")
def configure(model: Existing, settings: Configuring) -> dict[str, Any]:
    """Change these settings, and return them all."""
    return asdict(model.configure(**settings.model_dump(exclude_none=True)))


@route("GET", MODEL + "/status", "label")
def status(
    model: Existing, caller: Calling, reuse: Annotated[float, Query(ge=0, le=3600)] = 0
) -> Status:
    """What `bayestream status --json` prints. Its costly parts may be `reuse` seconds old."""
    if not (report := model.status(reuse=reuse))["exists"]:
        model.summary()
    return report if caller.runs_the_server else {**report, "server": {}}


@route("POST", MODEL + "/dismiss", "admin")
def dismiss(model: Existing, what: Dismissing) -> None:
    """End the warning of a burst whose labels are right, or of an unfinished seeding."""
    model.dismiss(what.warning)


@route("GET", "/metrics", "admin", response_class=PlainTextResponse)
def metrics(served: Served, caller: Calling) -> PlainTextResponse:
    """Of the token's models, for Prometheus."""
    text = metrics_text(served.url, only=caller.sees)
    return PlainTextResponse(text, media_type="text/plain; version=0.0.4")


def _without_folder(value: Any, folder: Path) -> Any:
    """The caller knows an upload by its name. Where the server put it is not theirs to see."""
    if isinstance(value, str):
        return value.replace(f"{folder}{os.sep}", "").replace(str(folder), "")
    if isinstance(value, list):
        return [_without_folder(each, folder) for each in value]
    if isinstance(value, dict):
        return {
            _without_folder(key, folder): _without_folder(each, folder)
            for key, each in value.items()
        }
    return value


def _seed(model: Model, path: Path, how: Seeding) -> SeedReport:
    answers = iter(how.answer)
    unanswered: list[Question] = []
    without_folder = partial(_without_folder, folder=path.parent)

    def ask(text: str, choices: Sequence[str]) -> str | None:
        # A repeat is spared the questions whose answers the model has remembered.
        if (answer := next((each for each in answers if each in choices), None)) is None:
            unanswered.append({"text": without_folder(text), "choices": list(choices)})
        return answer

    options = how.model_dump(exclude_defaults=True, exclude={"name", "answer"})
    if how.fields == [""]:  # A query has no other way to say that the list is empty.
        options["fields"] = []
    try:
        report = model.seed(path, ask=ask, **options)
    except InvalidInput as error:
        cause = without_folder(error.problem)
        if cause["code"] == "wrong_encoding":
            cause["encodings"] = [
                each for each in encoding_choices(path) if each["encoding"] != how.encoding
            ]
        if unanswered:
            raise Undecided(cause, unanswered[0]) from None
        raise InvalidInput(cause) from None
    except BayestreamError as error:
        error.problem = without_folder(error.problem)
        raise
    report["files"] = [each | {"file": path.name} for each in report["files"]]
    report["read"] = without_folder(report["read"])
    report["warnings"] = without_folder(report["warnings"])
    report["problems"] = without_folder(report["problems"])
    return report


@route(
    "POST",
    MODEL + "/seed",
    "admin",
    openapi_extra={"requestBody": {"required": True, "content": _FILE}},
)
async def seed(
    request: Request, served: Served, caller: Calling, model: Name, how: Annotated[Seeding, Query()]
) -> SeedReport:
    """Learn from the file that is the body. An error may have a `question` about its columns."""
    opened = served.get(model)
    how.by = caller.sender(how.by)
    with tempfile.TemporaryDirectory(prefix="bayestream-") as folder:
        path = Path(folder, re.sub(r"[^\w. -]", "_", how.name)[-60:].lstrip(".") or "upload")
        with path.open("wb") as file:
            async for piece in request.stream():
                await run_in_threadpool(file.write, piece)
        return await in_lane(model, partial(_seed, opened, path, how))


def _refuse_worse(comparison: Comparison) -> None:
    low, high = (-100 * bound for bound in reversed(comparison["interval"]))
    loss = (
        f"the new model is clearly worse: {comparison['new']['accuracy']:.1%} right in place of "
        f"{comparison['old']['accuracy']:.1%}, a loss of {low:.1f} to {high:.1f} points"
    )
    question: Question = {"text": f"{loss}. Rebuild all the same?", "choices": ["yes", "no"]}
    cause = f"{loss}. Nothing was rebuilt; yes=true rebuilds all the same"
    raise Undecided(web_problem("rebuild_worse", cause), question)


@route("POST", MODEL + "/rebuild", "admin")
async def rebuild(model: Existing, how: Annotated[Rebuilding, Query()]) -> RebuildReport:
    """Learn the kept examples afresh, with the same settings, or with that kind or encoder."""
    options = how.model_dump(exclude_defaults=True, exclude={"yes"})
    job = partial(model.rebuild, if_worse=None if how.yes else _refuse_worse, **options)
    return await in_lane(model.name, job, is_long=True)


@route("POST", MODEL + "/worker", "admin")
def start_worker(served: Served, model: Existing) -> None:
    """Run a worker for this model inside the server, until the server stops."""
    served.workers.add(model.summary()["model"])
