"""Every Redis key of a model. docs/storage.md says what each holds."""

import re

from bayestream.errors import InvalidInput

_NAME = r"[A-Za-z0-9_.-]{1,64}"
HEAD_PATTERN = "bayestream:{*}:model"


def model_of_head(key: str) -> str | None:
    match = re.fullmatch(rf"bayestream:\{{({_NAME})\}}:model", key)
    return match[1] if match else None


class Keys:
    def __init__(self, model: str, staged: bool = False) -> None:
        """A staged model is built beside the live one, and then takes its place."""
        if not (isinstance(model, str) and re.fullmatch(_NAME, model)):
            raise InvalidInput(
                f"{model!r} is not a model name: use 1 to 64 letters, digits, '_', '.' or '-'"
            )
        self.model = model
        live = f"bayestream:{{{model}}}:"
        self.prefix = prefix = live + "staged:" * staged

        self.input = live + "in"
        self.output = live + "out"
        self.dead = live + "dead"
        self.group = f"bayestream:{model}"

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
        self.reviewers = prefix + "reviewers"
        self.seeds = prefix + "seeds"

        self.stats = live + "stats"
        self.workers = live + "workers"
        self.troubles = live + "troubles"
        self.other_inputs = live + "inputs"
        self.attempts = live + "attempts"

    def words(self, label: str) -> str:
        return f"{self.prefix}words:{label}"

    def merged_words(self, label: int | str) -> str:
        """The words of a label that was merged, on their way into the other's hash."""
        return f"{self.prefix}merged:{label}"

    @property
    def of_examples(self) -> list[str]:
        return [self.examples, self.example_order, self.forgotten_order]

    @property
    def of_answers(self) -> list[str]:
        return [self.answers, self.answer_order, self.answer_labels, self.reviewers]
