"""The teacher."""

from bayestream.problems.templates import Wording

WORDINGS: dict[str, Wording] = {}
