"""A text classifier that learns live from Redis Streams.

The names below are the whole public API. The submodules are internal and change between releases.
"""

from bayestream.client import Model, Prediction, open_model
from bayestream.errors import (
    BayestreamError,
    InvalidInput,
    PredictionTimeout,
    UnknownId,
    Unreachable,
)
from bayestream.model.settings import Settings
from bayestream.stream.producer import Sent

__version__ = "0.1.0"
__all__ = [
    "BayestreamError",
    "InvalidInput",
    "Model",
    "Prediction",
    "PredictionTimeout",
    "Sent",
    "Settings",
    "UnknownId",
    "Unreachable",
    "open_model",
]
