"""The Python API, whose manual is docs/python.md. Each method is a thin door to an operation.

Operations that a prediction does not need are imported when they are used, to start quickly.
"""

import logging
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from bayestream.client.correcting import Correcting
from bayestream.client.labelling import Labelling
from bayestream.client.learning import Learning
from bayestream.client.managing import Managing
from bayestream.client.streaming import Streaming
from bayestream.client.teaching import Teaching
from bayestream.connection.server import Server
from bayestream.errors import Damaged, NewerVersion, Unreachable
from bayestream.operations.lifecycle import summary
from bayestream.results import Summary
from bayestream.store.redis.host import model_names
from bayestream.store.redis.store import RedisStore
from bayestream.upgrade.stores import UpgradingStore

Found = TypeVar("Found")


class Model(Learning, Streaming, Labelling, Correcting, Teaching, Managing):
    """A named model on a Redis server; get one from `open_model`. Threads may share it."""


def open_model(name: str | None = None, *, url: str | None = None) -> Model:
    """The defaults are BAYESTREAM_MODEL or `default`, and BAYESTREAM_URL or the embedded server.

    Nothing is started or connected until the first call on the model.
    """
    name = os.environ.get("BAYESTREAM_MODEL") or "default" if name is None else name
    return Model(UpgradingStore(Server(url), name))


def _of_each_model(
    url: str | None, only: Callable[[str], bool] | None, look: Callable[[RedisStore], Found]
) -> list[Found]:
    found = []
    with closing(Server(url)) as server:
        for name in filter(only, model_names(server)):
            try:
                found.append(look(UpgradingStore(server, name)))
            except (Damaged, NewerVersion) as error:
                logging.getLogger("bayestream").warning("%s: %s", name, error)
    return found


def list_models(
    url: str | None = None, *, only: Callable[[str], bool] | None = None
) -> list[Summary]:
    """The models on a server, by name. One that cannot be read is logged, and left out."""
    return _of_each_model(url, only, lambda store: summary(store.name, store.current()))


def metrics_text(url: str | None = None, *, only: Callable[[str], bool] | None = None) -> str:
    """The metrics of those models, in Prometheus's format."""
    from bayestream.operations.status import add_metrics
    from bayestream.stream.monitoring import Metrics

    metrics = Metrics()
    _of_each_model(url, only, lambda store: add_metrics(store, metrics))
    return metrics.as_text()


@contextmanager
def temporary_model(name: str = "default") -> Iterator[Model]:
    """A model on an embedded server of its own, which goes at the end with all its data."""
    with tempfile.TemporaryDirectory(prefix="bayestream-") as folder:
        server = Server(home=Path(folder))
        with Model(UpgradingStore(server, name)) as model:
            model.exists()
            try:
                yield model
            finally:
                with suppress(Unreachable):  # The reply to SHUTDOWN is a closed connection.
                    server.call("SHUTDOWN", "NOSAVE")
