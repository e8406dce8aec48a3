"""Warnings and errors as codes with values. The catalogue has their wording."""

import logging
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast

from bayestream.problems.catalogue import CATALOGUE
from bayestream.problems.templates import Template
from bayestream.results import Problem

_FOR_THE_CLI, _FOR_THE_PAGE = Template("message"), Template("page_message")


def problem(key: str, /, **values: object) -> Problem:
    """A code with several wordings has a key for each, such as `unknown_label.near`."""
    wording = CATALOGUE[key]
    found = {
        "code": key.partition(".")[0],
        "message": _FOR_THE_CLI.format(wording.sentence + wording.cli, **values),
        "page_message": _FOR_THE_PAGE.format(wording.sentence + wording.page, **values),
    }
    controls = {"controls": list(wording.controls)} if wording.controls else {}
    return cast(Problem, found | controls | _as_json(values))


def at(place: str, found: Problem) -> Problem:
    """The same problem, with where it is: a file, a line, a row or an id."""
    inner = found.get("place")
    return {
        **found,
        "message": f"{place}: {found['message']}",
        "page_message": f"{place}: {found['page_message']}",
        "place": _as_json(f"{place}: {inner}" if inner else place),
    }


def followed_by(found: Problem, addition: Problem) -> Problem:
    """The same problem and code, with one more sentence and that sentence's values."""
    return {
        **addition,
        **found,
        "message": f"{found['message'].rstrip('.')}. {addition['message']}",
        "page_message": f"{found['page_message'].rstrip('.')}. {addition['page_message']}",
    }


def joined(between: str, problems: Sequence[Problem]) -> Problem:
    """Several sentences as one problem, with the first one's code and the controls of all."""
    whole: dict[str, Any] = dict(problems[0])
    whole["message"] = between.join(messages(problems))
    whole["page_message"] = between.join(each["page_message"] for each in problems)
    controls = [name for each in problems for name in each.get("controls", ())]
    if controls:
        whole["controls"] = list(dict.fromkeys(controls))
    return cast(Problem, whole)


def messages(problems: Iterable[Problem]) -> list[str]:
    """What a report lists as its `warnings`."""
    return [each["message"] for each in problems]


def log_problem(found: Problem, level: int = logging.WARNING) -> None:
    logging.getLogger("bayestream").log(level, "%s", found["message"])


def _as_json(value: object) -> Any:
    """A value may be anything that a caller passed, or half of a surrogate pair."""
    if isinstance(value, Mapping):
        return {str(name): _as_json(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(each) for each in value]
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int) and abs(value) < 2**63:
        return int(value)
    if isinstance(value, float) and math.isfinite(value):
        return float(value)
    return str(value).encode(errors="backslashreplace").decode()
