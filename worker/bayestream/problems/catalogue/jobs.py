"""Export, import, rebuild and erase."""

from bayestream.problems.templates import Wording

WORDINGS: dict[str, Wording] = {}
