"""Listing, renaming and merging labels."""

from functools import partial
from typing import Annotated, TypedDict

from fastapi import Query
from pydantic import Field

from bayestream.results import LabelInfo, Problem, ThresholdReport, TopWords
from bayestream_web.lanes import in_lane
from bayestream_web.limits import MAX_LIST
from bayestream_web.models import Existing
from bayestream_web.routing import MODEL, Body, Routes

route = Routes("labels")


class Renaming(Body):
    old: str
    new: str


class Merging(Body):
    labels: list[str] = Field(max_length=MAX_LIST)
    into: str
    only_these: bool = Field(False, description="Refuse if `into` is yet another label.")


class MergeReply(TypedDict):
    examples: int
    threshold: float | None
    problems: list[Problem]


@route("GET", MODEL + "/labels", "label")
def labels(model: Existing) -> list[LabelInfo]:
    """The labels, by name."""
    return model.labels()


@route("GET", MODEL + "/top", "label")
def top(
    model: Existing, label: str, count: Annotated[int, Query(ge=1, le=MAX_LIST)] = 10
) -> TopWords:
    """A label's most frequent and most telling words."""
    (words,) = model.top(label, count=count).values()
    return words


@route("GET", MODEL + "/thresholds", "label")
def thresholds(model: Existing) -> ThresholdReport:
    """What each threshold would answer and get right, with the model as it is now."""
    return model.thresholds()


@route("POST", MODEL + "/labels/rename", "admin")
async def rename_label(model: Existing, names: Renaming) -> None:
    """The old name stays as an alias."""
    await in_lane(model.name, partial(model.rename_label, names.old, names.new), is_long=True)


@route("POST", MODEL + "/labels/merge", "admin")
async def merge_labels(model: Existing, names: Merging) -> MergeReply:
    """Their names stay as aliases. If their thresholds differ, the strictest applies."""
    merge = partial(model.merge_labels, names.labels, into=names.into, only_these=names.only_these)
    merged = await in_lane(model.name, merge, is_long=True)
    return {"examples": int(merged), "threshold": merged.threshold, "problems": merged.problems}
