"""Every Redis key. docs/reference/storage.md says what each holds."""

import re
from typing import TypeGuard

from bayestream.errors import InvalidInput
from bayestream.problems import problem

_NAME = r"[A-Za-z0-9_.-]{1,64}"
TOKENS = "bayestream:tokens"
PAGE = "bayestream:page"
WORKERS = "bayestream:workers"
_OF_A_MODEL = re.compile(rf"bayestream:\{{({_NAME})\}}:(.*)")


def start_of_keys(start_of_name: str) -> str:
    return f"bayestream:{{{start_of_name}"


def model_and_suffix(key: str) -> tuple[str, str]:
    """Both are empty for a key of no model."""
    match = _OF_A_MODEL.fullmatch(key)
    return (match[1], match[2]) if match else ("", "")


def input_of(model: str) -> str:
    return f"bayestream:{{{model}}}:in"


def group_of(model: str) -> str:
    return f"bayestream:{model}"


def _is_name(name: object) -> TypeGuard[str]:
    return isinstance(name, str) and bool(re.fullmatch(_NAME, name))


def check_model_pattern(pattern: object) -> str:
    """A model's name, in which `*` stands for any characters."""
    if not (isinstance(pattern, str) and _is_name(pattern.replace("*", "-"))):
        raise InvalidInput(problem("invalid_name.pattern", name=pattern))
    return str(pattern)


def check_name(name: object, what: str) -> str:
    """Of anything else that becomes part of a key. `what` starts the error."""
    if not _is_name(name):
        raise InvalidInput(problem("invalid_name", what=what))
    return name


class Keys:
    def __init__(self, model: str, staged: bool = False) -> None:
        """A staged model is built beside the live one, and then takes its place."""
        if not _is_name(model):
            raise InvalidInput(problem("invalid_name.model", name=model))
        self.model = model
        live = f"bayestream:{{{model}}}:"
        self.prefix = prefix = f"{live}staged:" if staged else live

        self.input = input_of(model)
        self.output = live + "out"
        self.dead = live + "dead"
        self.early_labels = live + "dead:early"
        self.taught = live + "taught"
        self.group = group_of(model)

        self.head = prefix + "model"
        self.cells = prefix + "cells"
        self.blobs = prefix + "blobs"
        self.lock = prefix + "turn"
        self.next_writer = prefix + "turn:next"
        self.lease = live + "lease"
        self.journal = live + "journal"

        self.examples = prefix + "examples"
        self.example_order = prefix + "examples:order"
        self.forgotten_order = prefix + "examples:forgotten"
        self.answers = prefix + "answers"
        self.answer_order = prefix + "answers:order"
        self.answer_labels = prefix + "answers:labels"
        self.asks = prefix + "answers:asks"
        self.backlog = prefix + "backlog"
        self.backlog_order = prefix + "backlog:order"
        self.reviewers = prefix + "reviewers"
        self.seeds = prefix + "seeds"
        self.seeded_rows = prefix + "seeds:rows"
        self.decisions = prefix + "decisions"

        self.stats = live + "stats"
        self.workers = live + "workers"
        self.troubles = live + "troubles"
        self.other_inputs = live + "inputs"
        self.erasing = live + "erasing"
        self.erased = live + "erased"
        self.attempts = live + "attempts"

        self.teacher = live + "teacher"
        self.teacher_calls = live + "teacher:calls"
        self.teacher_texts = live + "teacher:texts"

    def teacher_lease(self, job: str) -> str:
        return f"{self.teacher}:lease:{job}"

    def replies(self, name: str | None) -> str:
        """Where the answer goes for a message with this `reply_to`."""
        return f"{self.output}:{name}" if name else self.output

    def words(self, label: str) -> str:
        return f"{self.prefix}words:{label}"

    def merged_words(self, label: int | str) -> str:
        """The words of a label that was merged, on their way into the other's hash."""
        return f"{self.prefix}merged:{label}"

    @property
    def of_examples(self) -> list[str]:
        return [self.examples, self.example_order, self.forgotten_order]

    @property
    def of_backlog(self) -> list[str]:
        return [self.backlog, self.backlog_order]

    @property
    def of_seeds(self) -> list[str]:
        return [self.seeds, self.seeded_rows, self.decisions]

    @property
    def of_answers(self) -> list[str]:
        return [self.answers, self.answer_order, self.answer_labels, self.asks, self.reviewers]
