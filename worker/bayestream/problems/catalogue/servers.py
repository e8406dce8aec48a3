"""Reaching Redis, and what is stored there."""

from bayestream.problems.templates import Wording

WORDINGS: dict[str, Wording] = {
    "damaged": Wording(
        "the model is damaged: {how}.",
        cli=" Run `status --check`, and restore it with `import --replace`.",
        page=" An admin can restore it from an export.",
    ),
}
