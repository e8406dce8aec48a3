"""Every failure that Bayestream expects. Each message names the cause and the remedy."""


class BayestreamError(Exception):
    """The root of the tree, and any failure that has no better class."""


class InvalidInput(BayestreamError, ValueError):
    """A text, label, setting or file was refused, and nothing was changed."""


class UnknownId(InvalidInput):
    """No kept example or prediction has this id."""


class Unreachable(BayestreamError):
    """Redis cannot be reached, or cannot serve for the moment."""


class PredictionTimeout(BayestreamError, TimeoutError):
    """No worker answered in time."""
