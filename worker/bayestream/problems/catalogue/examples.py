"""Correcting, undoing and erasing examples, and changing labels."""

from bayestream.problems.templates import Wording

WORDINGS: dict[str, Wording] = {}
