"""Messages, streams and dead letters."""

from bayestream.problems.templates import Wording

WORDINGS: dict[str, Wording] = {}
