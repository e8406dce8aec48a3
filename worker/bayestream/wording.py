"""Phrases that reports and errors share."""

import shlex


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def command(model: str, *words: str) -> str:
    """As a user can paste it."""
    return shlex.join(["bayestream", words[0], *["-m", model] * (model != "default"), *words[1:]])
