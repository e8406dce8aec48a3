"""What a user can choose about a teacher."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated

from bayestream.declaring import Option, check_fields, options_of
from bayestream.errors import InvalidInput
from bayestream.problems import problem
from bayestream.text.limits import check_sender

Labeller = Callable[[str, list[str]], object]


def _check_name(by: object) -> str:
    if not (name := check_sender(by)):
        raise InvalidInput(problem("unnamed_machine.teacher"))
    return name


@dataclass(frozen=True, kw_only=True)
class TeacherOptions:
    endpoint: Annotated[
        str | None, Option("An OpenAI-compatible server. Texts are sent there.", placeholder="URL")
    ] = None
    llm: Annotated[str | None, Option("The LLM, as that server names it.", placeholder="NAME")] = (
        None
    )
    function: Annotated[
        str | Labeller | None,
        Option("Call NAME(text, labels) in place of an LLM.", placeholder="MODULE:NAME"),
    ] = None
    backlog: Annotated[
        int | None,
        Option("Label the N that review would choose, and exit.", placeholder="N", least=1),
    ] = None
    drain: Annotated[bool, Option("Exit once nothing waits.")] = False
    budget: Annotated[int, Option("The most calls in any hour.", least=1)] = 10_000
    concurrency: Annotated[int, Option("The most calls at once.", least=1, most=256)] = 4
    describe: Annotated[
        Mapping[str, str],
        Option(
            "Tell the LLM what a label means. Repeat for several.",
            placeholder="LABEL=TEXT",
            repeats=True,
        ),
    ] = field(default_factory=dict)
    by: Annotated[
        str,
        Option(
            "The sender of its labels, which becomes a machine.",
            placeholder="WHO",
            check=_check_name,
        ),
    ] = "teacher"
    timeout: Annotated[float, Option("Seconds to wait for the LLM or the function.")] = 60.0

    def __post_init__(self) -> None:
        has_function = self.function is not None
        if bool(self.endpoint) != bool(self.llm) or bool(self.endpoint) == has_function:
            raise InvalidInput(problem("conflicting_options.teacher"))
        if has_function and self.describe:
            raise InvalidInput(problem("conflicting_options.describe"))
        if self.backlog is not None and self.drain:
            raise InvalidInput(problem("conflicting_options.backlog"))
        check_fields(self, TEACHER_OPTIONS)

    @property
    def ends(self) -> bool:
        """Once nothing is left."""
        return self.drain or self.backlog is not None


TEACHER_OPTIONS = options_of(TeacherOptions)
