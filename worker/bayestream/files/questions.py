"""Asking the user what a file leaves unclear, or else refusing it."""

from collections.abc import Callable, Iterable, Sequence

from bayestream.errors import InvalidInput
from bayestream.results import Problem

Ask = Callable[[str, Sequence[str]], str] | None


class Unclear(InvalidInput):
    """The user must choose. The reader puts the file's name before the message."""


def choose(ask: Ask, question: Problem, choices: Sequence[str], refusal: Problem) -> int:
    """The position of the user's choice, if there is a user to ask."""
    if ask is None:
        raise Unclear(refusal)
    answer = ask(question["message"], choices)
    if answer not in choices:  # The page asks once the upload has ended, and in its own words.
        raise Unclear({**refusal, "question": question})
    return choices.index(answer)


def says_yes(ask: Ask, question: Problem, refusal: Problem) -> bool:
    return choose(ask, question, ("yes", "no"), refusal) == 0


def confirm(ask: Ask, question: Problem, refusal: Problem) -> None:
    if not says_yes(ask, question, refusal):
        raise Unclear(refusal)


def either(names: Iterable[str]) -> str:
    return " or ".join(map(repr, names))
