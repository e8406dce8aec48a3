"""The Python API, whose manual is docs/reference/python.md.

A method imports its operation itself if that needs scipy, the readers of files or the teacher.
Those take longer to load than a prediction takes.
"""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bayestream.client.correcting import CorrectingMethods
from bayestream.client.labelling import ReviewMethods
from bayestream.client.learning import LearningMethods
from bayestream.client.managing import ManagingMethods, summary_of
from bayestream.client.streaming import StreamMethods
from bayestream.client.teaching import TeacherMethods
from bayestream.connection.server import Server
from bayestream.errors import Unreachable
from bayestream.operations.status import add_metrics
from bayestream.problems import messages
from bayestream.results import ListedModel
from bayestream.store.redis.store import RedisStore
from bayestream.stream.alerts import problems_to_watch
from bayestream.stream.finding import of_each_model
from bayestream.stream.monitoring import Metrics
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


def _listed(store: RedisStore) -> ListedModel:
    summary = summary_of(store.name, store.current())
    problems = problems_to_watch(store)
    return {**summary, "warnings": messages(problems), "problems": problems}


def list_models(
    url: str | None = None, *, only: Callable[[str], bool] | None = None
) -> list[ListedModel]:
    """The models on a server, by name. One that cannot be read is logged, and left out."""
    return of_each_model(url, only, _listed)


def metrics_text(url: str | None = None, *, only: Callable[[str], bool] | None = None) -> str:
    """The metrics of those models, in Prometheus's format."""
    metrics = Metrics()
    of_each_model(url, only, lambda store: add_metrics(store, metrics))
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
