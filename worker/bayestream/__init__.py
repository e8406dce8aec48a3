"""A text classifier that learns live from Redis Streams.

The public API is the names below, and those in `__all__` of `bayestream.results`, `.files`, `.aio`,
`.options` and `.sklearn`. The other submodules are internal and change between releases.
"""

from bayestream.client import (
    Model,
    health,
    list_models,
    metrics_text,
    model_names,
    open_model,
    temporary_model,
)
from bayestream.client.tokens import Tokens
from bayestream.connection.folder import data_folder
from bayestream.errors import (
    BayestreamError,
    InvalidInput,
    PredictionTimeout,
    Stale,
    UnknownId,
    UnknownModel,
    Unreachable,
)
from bayestream.model.kinds import KINDS
from bayestream.model.settings import Settings
from bayestream.results import Prediction, Sent
from bayestream.stream.service import Workers, run_worker

__version__ = "0.4.0"
__all__ = [
    "KINDS",
    "BayestreamError",
    "InvalidInput",
    "Model",
    "Prediction",
    "PredictionTimeout",
    "Sent",
    "Settings",
    "Stale",
    "Tokens",
    "UnknownId",
    "UnknownModel",
    "Unreachable",
    "Workers",
    "data_folder",
    "health",
    "list_models",
    "metrics_text",
    "model_names",
    "open_model",
    "run_worker",
    "temporary_model",
]
