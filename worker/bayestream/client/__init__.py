"""The Python API, whose manual is docs/reference/python.md.

A method imports its operation itself if that needs scipy, the readers of files or the teacher.
Those take longer to load than a prediction takes.
"""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from bayestream.client.correcting import CorrectingMethods
from bayestream.client.labelling import ReviewMethods
from bayestream.client.learning import LearningMethods
from bayestream.client.managing import ManagingMethods
from bayestream.client.streaming import StreamMethods
from bayestream.client.teaching import TeacherMethods
from bayestream.connection.server import Server
from bayestream.errors import Unreachable
from bayestream.operations.listing import listing
from bayestream.results import ListedModel
from bayestream.store.redis import host
from bayestream.stream.health import healthy_workers
from bayestream.stream.overview import of_server
from bayestream.upgrade.stores import UpgradingStore


class Model(
    LearningMethods,
    StreamMethods,
    ReviewMethods,
    CorrectingMethods,
    TeacherMethods,
    ManagingMethods,
):
    """A named model on a Redis server; get one from `open_model`. Threads may share it."""


def open_model(name: str | None = None, *, url: str | None = None) -> Model:
    """The defaults are BAYESTREAM_MODEL or `default`, and BAYESTREAM_URL or the embedded server.

    Nothing is started or connected until the first call on the model.
    """
    if name is None:
        name = os.environ.get("BAYESTREAM_MODEL") or "default"
    return Model(UpgradingStore(Server(url), name))


def model_names(url: str | None = None) -> list[str]:
    """Those of a server, in order. It reads nothing of the models themselves."""
    with closing(Server(url)) as server:
        return host.model_names(server)


def list_models(
    url: str | None = None, *, only: Callable[[str], bool] | None = None
) -> list[ListedModel]:
    """The models on a server: the troubled first, and otherwise by name."""
    return listing(of_server(url, only))


def metrics_text(url: str | None = None, *, only: Callable[[str], bool] | None = None) -> str:
    """The metrics of those models, in Prometheus's format."""
    from bayestream.stream.metrics import stored_metrics

    return stored_metrics(of_server(url, only))


def health(models: Sequence[str] = (), *, url: str | None = None) -> list[str]:
    """The workers on this host. Raises unless they serve these models and patterns.

    With none, it checks whatever they were started to serve.
    """
    with closing(Server(url)) as server:
        return healthy_workers(server, [models] if isinstance(models, str) else models)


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
