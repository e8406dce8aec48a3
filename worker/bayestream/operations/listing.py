"""The list of a server's models, with the troubled first."""

from collections.abc import Iterable
from copy import deepcopy
from typing import cast

from bayestream.problems import messages
from bayestream.results import ListedModel, ListedQueue, Summary
from bayestream.stream.overview import Overview

_STOPPED = {"no_worker", "worker_trouble"}


def _unreadable(model: str) -> Summary:
    return {
        "model": model,
        "kind": "",
        "labels": 0,
        "documents": 0,
        "vocabulary": 0,
        "kept_examples": 0,
    }


def _listed(overview: Overview) -> ListedModel:
    head, glance = overview.head, overview.glance
    queue = glance and {name: glance.queue[name] for name in ListedQueue.__annotations__}
    return {
        **(head.summary if head else _unreadable(overview.model)),
        "queue": cast(ListedQueue | None, queue),
        # The caller gets copies of what the process keeps for the next list.
        "estimate": head.estimate.copy() if head else None,
        "warnings": messages(overview.problems),
        "problems": deepcopy(overview.problems),
    }


def _order(model: ListedModel) -> tuple[bool, int, str]:
    """First come those that cannot answer, and then those with the most problems."""
    is_stopped = any(each["code"] in _STOPPED for each in model["problems"])
    answers = bool(model["estimate"] and model["queue"]) and not is_stopped
    return answers, -len(model["problems"]), model["model"]


def listing(overviews: Iterable[Overview]) -> list[ListedModel]:
    return sorted((_listed(each) for each in overviews if each.exists), key=_order)
