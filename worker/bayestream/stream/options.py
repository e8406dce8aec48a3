"""What a user can choose about a worker."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated

from bayestream.caching import DEFAULT_BOUND
from bayestream.declaring import Option, check_fields, options_of
from bayestream.errors import InvalidInput
from bayestream.model.answers import DEFAULT_TOP
from bayestream.model.settings import check_confidence
from bayestream.problems import problem
from bayestream.stream.entries import SharedStream

_SHARED = "An existing stream"
_LEAST_MEMORY = 1_000_000


def _conditions(where: Mapping[str, str] | Iterable[str]) -> tuple[tuple[str, str], ...]:
    if isinstance(where, Mapping):
        return tuple((path, str(value)) for path, value in where.items())
    found = []
    for condition in [where] if isinstance(where, str) else where:
        path, sign, value = condition.partition("=")
        if not (path and sign):
            raise InvalidInput(problem("invalid_condition", given=path + sign))
        found.append((path, value))
    return tuple(found)


def _memory_size(given: object) -> int:
    """In bytes. A text may have a unit, as Docker and Kubernetes write those."""
    found = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) ?(?:([kmg])(i?))?b?", str(given).strip().lower())
    if not found:
        raise InvalidInput(problem("invalid_size", given=str(given)))
    number, unit, is_binary = found.groups()
    power = "kmg".index(unit) + 1 if unit else 0
    size = int(float(number) * (1024 if is_binary else 1000) ** power)
    if size < _LEAST_MEMORY:
        raise InvalidInput(problem("invalid_size.small", given=str(given), least=_LEAST_MEMORY))
    return size


@dataclass(frozen=True, kw_only=True)
class WorkerOptions:
    drain: Annotated[bool, Option("Exit once nothing waits or is pending.")] = False
    claim_after: Annotated[
        float,
        Option(
            "Seconds before a silent worker's messages are taken.",
            least=0.05,
            most=86400,
            check=float,  # Only the flag has those bounds.
        ),
    ] = 30.0
    top: Annotated[int, Option("How many labels get a probability; 0 for all.", least=0)] = (
        DEFAULT_TOP
    )
    min_confidence: Annotated[
        float | None,
        Option(
            "Decline to answer below this probability.", least=0, most=1, check=check_confidence
        ),
    ] = None
    max_memory: Annotated[
        str | int | None,
        Option(
            "What the process keeps of all its models.",
            placeholder="SIZE",
            otherwise=f"{DEFAULT_BOUND // 10**6}MB",
            check=_memory_size,
        ),
    ] = None
    input: Annotated[
        str | None, Option("Consume it, and never trim it.", placeholder="KEY", section=_SHARED)
    ] = None
    text_field: Annotated[str | None, Option("The text.", otherwise="text", section=_SHARED)] = None
    label_field: Annotated[str | None, Option("The label.", otherwise="label", section=_SHARED)] = (
        None
    )
    id_field: Annotated[str | None, Option("Default: none is read.", section=_SHARED)] = None
    by_field: Annotated[str | None, Option("Who gave the label.", section=_SHARED)] = None
    at_field: Annotated[str | None, Option("When the label was given.", section=_SHARED)] = None
    meta_field: Annotated[str | None, Option("Comes back with the answer.", section=_SHARED)] = None
    payload_field: Annotated[
        str | None, Option("It holds JSON, in which the others are dotted paths.", section=_SHARED)
    ] = None
    where: Annotated[
        Iterable[str] | Mapping[str, str],
        Option(
            "Read only these entries. Repeat for several.",
            placeholder="PATH=VALUE",
            repeats=True,
            section=_SHARED,
        ),
    ] = ()
    metrics_port: Annotated[
        int | None, Option("Serve Prometheus metrics.", least=1, most=65535)
    ] = None
    metrics_host: Annotated[str, Option("The address to serve them on.")] = "127.0.0.1"

    def __post_init__(self) -> None:
        check_fields(self, WORKER_OPTIONS)
        self.shared_stream()  # So that options which do not go together are refused at once.

    def shared_stream(self) -> SharedStream | None:
        given = {
            name.removesuffix("_field"): value
            for name, value in vars(self).items()
            if name.endswith("_field") and value
        }
        where = _conditions(self.where)
        if self.input:
            return SharedStream(self.input, where=where, **given)
        if given or where:
            raise InvalidInput(problem("conflicting_options.no_input"))
        return None


WORKER_OPTIONS = options_of(WorkerOptions)
