"""Seeding, and the backlog."""

from bayestream.problems.templates import Wording

WORDINGS: dict[str, Wording] = {}
