"""Finding the models on a server."""

from collections.abc import Callable
from contextlib import closing
from typing import TypeVar

from bayestream.connection.server import Server
from bayestream.errors import Damaged, NewerVersion
from bayestream.problems import at, log_problem
from bayestream.store.redis.host import model_names
from bayestream.store.redis.store import RedisStore
from bayestream.upgrade.stores import UpgradingStore

Found = TypeVar("Found")


def of_each_model(
    url: str | None, only: Callable[[str], bool] | None, look: Callable[[RedisStore], Found]
) -> list[Found]:
    """A model that cannot be read is logged, and left out."""
    found = []
    with closing(Server(url)) as server:
        for name in filter(only, model_names(server)):
            try:
                found.append(look(UpgradingStore(server, name)))
            except (Damaged, NewerVersion) as error:
                log_problem(at(name, error.problem))
    return found
