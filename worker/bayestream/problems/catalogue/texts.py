"""Texts, labels and ids that a model cannot take."""

from bayestream.problems.templates import Wording

WORDINGS: dict[str, Wording] = {}
