"""Whether this host's workers are at work, for a container's health check."""

from collections.abc import Sequence

from bayestream.connection.server import Server
from bayestream.errors import BayestreamError
from bayestream.problems import problem
from bayestream.results import Problem
from bayestream.store.names import Served
from bayestream.store.redis import presence
from bayestream.store.redis.glance import Glance, glance_at, glance_at_each
from bayestream.store.redis.store import RedisStore


def _workers_here(
    model: str, glance: Glance | BayestreamError, otherwise: Problem | None = None
) -> list[str]:
    if isinstance(glance, BayestreamError):
        raise glance
    here = presence.host_prefix()
    if workers := [name for name in glance.workers if name.startswith(here)]:
        return workers
    for name, why in glance.troubles.items():
        if name.startswith(here):
            raise BayestreamError(
                problem("worker_trouble.health", worker=name, model=model, cause=why)
            )
    raise BayestreamError(otherwise or problem("no_worker.health", model=model))


def workers_of(*stores: RedisStore) -> list[str]:
    """Those on this host. Raises unless each of these models has one."""
    found = zip(stores, glance_at_each(stores), strict=True)
    return [name for store, glance in found for name in _workers_here(store.name, glance)]


def _processes_here(server: Server) -> dict[str, Served]:
    here = presence.host_prefix()
    return {
        name: each for name, each in presence.processes(server).items() if name.startswith(here)
    }


def healthy_workers(server: Server, models: Sequence[str]) -> list[str]:
    """One model's trouble does not count against a pattern: a restart would only harm the rest."""
    if not models:
        models = [name for s in _processes_here(server).values() for name in s.names | s.patterns]
    if not models:  # A worker with rights to one model's keys is seen only through that model.
        glance = glance_at(RedisStore(server, "default"))
        return _workers_here("default", glance, otherwise=problem("no_worker.here"))
    wanted, workers = Served.of(models), []
    for pattern in wanted.patterns:
        # A pattern that matches this one as text matches every name that this one does.
        own = [name for name, each in _processes_here(server).items() if each.pattern_of(pattern)]
        if not own:
            raise BayestreamError(problem("no_worker.health", model=pattern))
        workers += own
    if wanted.names:
        workers += workers_of(*(RedisStore(server, name) for name in sorted(wanted.names)))
    return list(dict.fromkeys(workers))
