"""Listing, renaming and merging labels."""

from typing import Annotated

from fastapi import Query
from pydantic import Field

from bayestream.results import LabelInfo, TopWords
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


@route("GET", MODEL + "/labels")
def labels(model: Existing) -> list[LabelInfo]:
    """The labels, by name."""
    return model.labels()


@route("GET", MODEL + "/top")
def top(
    model: Existing, label: str, count: Annotated[int, Query(ge=1, le=MAX_LIST)] = 10
) -> TopWords:
    """A label's most frequent and most telling words."""
    (words,) = model.top(label, count=count).values()
    return words


@route("POST", MODEL + "/labels/rename")
def rename_label(model: Existing, names: Renaming) -> None:
    """The old name stays as an alias."""
    model.rename_label(names.old, names.new)


@route("POST", MODEL + "/labels/merge")
def merge_labels(model: Existing, names: Merging) -> None:
    """Their names stay as aliases."""
    model.merge_labels(names.labels, into=names.into)
