"""Making, configuring and judging a model, and calling it from Python."""

from bayestream.problems.templates import Wording

WORDINGS: dict[str, Wording] = {
    # For an error that a program or a front end words itself.
    "other": Wording("{cause}"),
}
