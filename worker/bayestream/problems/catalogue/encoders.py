"""Fetching and running an encoder."""

from bayestream.problems.templates import Wording

WORDINGS: dict[str, Wording] = {}
