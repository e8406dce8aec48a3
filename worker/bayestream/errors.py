"""Every failure that Bayestream expects. Its problem names the cause and the remedy."""

from typing import cast

from bayestream.problems import problem
from bayestream.results import Problem


class BayestreamError(Exception):
    """The root of the tree, and any failure that has no better class."""

    def __init__(self, *causes: object) -> None:
        """The library gives one problem. A program may give what any exception takes."""
        if len(causes) == 1 and isinstance(causes[0], dict) and "page_message" in causes[0]:
            self.problem = cast(Problem, causes[0])
            super().__init__(self.problem["message"])
        else:
            super().__init__(*causes)
            self.problem = problem("other", cause=str(self))


class InvalidInput(BayestreamError, ValueError):
    """A text, label, setting or file was refused, and nothing was changed."""


class UnknownId(InvalidInput):
    """No kept example or prediction has this id."""


class Stale(InvalidInput):
    """What the caller saw has changed since, so nothing was done. Look again."""


class Unreachable(BayestreamError):
    """Redis cannot be reached, or cannot serve for the moment."""


class PredictionTimeout(BayestreamError, TimeoutError):
    """No worker answered in time."""


class UnknownModel(BayestreamError):
    """The server has no model of this name."""


class BadEncoder(BayestreamError):
    """The model's encoder cannot be had, or cannot be used, on this machine."""


class NewerVersion(BayestreamError):
    """A later version of Bayestream stored this."""


class Damaged(BayestreamError):
    """What is stored cannot be what Bayestream wrote."""

    def __init__(self, how: str) -> None:
        self.how = how
        super().__init__(problem("damaged", how=how))
