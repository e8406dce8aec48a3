"""Every failure that Bayestream expects. Its problem names the cause and the remedy."""

from bayestream.problems import problem
from bayestream.results import Problem


class BayestreamError(Exception):
    """The root of the tree, and any failure that has no better class."""

    def __init__(self, cause: Problem | str) -> None:
        self.problem = problem("other", cause=cause) if isinstance(cause, str) else cause
        super().__init__(self.problem["message"])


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
