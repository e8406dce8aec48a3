"""Every Redis key of a model. docs/design.md says what each holds."""

import re

from bayestream.errors import InvalidInput

_NAME = r"[A-Za-z0-9_.-]{1,64}"
HEAD_PATTERN = "bayestream:{*}:model"


def model_of_head(key: str) -> str | None:
    match = re.fullmatch(rf"bayestream:\{{({_NAME})\}}:model", key)
    return match[1] if match else None


class Keys:
    def __init__(self, model: str) -> None:
        if not re.fullmatch(_NAME, model):
            raise InvalidInput(
                f"{model!r} is not a model name: use 1 to 64 letters, digits, '_', '.' or '-'"
            )
        self.model = model
        self.prefix = prefix = f"bayestream:{{{model}}}:"

        self.input = prefix + "in"
        self.output = prefix + "out"
        self.dead = prefix + "dead"
        self.group = f"bayestream:{model}"

        self.head = prefix + "model"
        self.rows = prefix + "rows"
        self.log = prefix + "log"
        self.turn = prefix + "turn"
        self.next_turn = prefix + "turn:next"

        self.examples = prefix + "examples"
        self.example_order = prefix + "examples:order"
        self.forgotten_order = prefix + "examples:forgotten"
        self.answers = prefix + "answers"
        self.answer_order = prefix + "answers:order"
        self.seeds = prefix + "seeds"

        self.stats = prefix + "stats"
        self.workers = prefix + "workers"
        self.other_inputs = prefix + "inputs"
        self.attempts = prefix + "attempts"

    def words(self, label: str) -> str:
        return f"{self.prefix}words:{label}"

    def staged(self, token: str, key: str) -> str:
        """Where an import builds `key` before it takes its place."""
        return f"{self.prefix}import:{token}:{key.removeprefix(self.prefix)}"
