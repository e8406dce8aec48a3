"""`drop`: delete a model, and leave nothing of it in the embedded server's files."""

from bayestream.jobs.server_files import purge_files
from bayestream.problems import log_problem, problem
from bayestream.store.redis import host
from bayestream.store.redis.store import RedisStore


def drop(store: RedisStore) -> bool:
    """False if there was nothing to delete, in Redis or in those files."""
    was_there = store.drop() or host.is_only_in_files(store)
    out_of_reach = purge_files(store)
    if was_there:
        for what in out_of_reach:
            log_problem(problem("left_in_server_files.log", cause=what))
    return was_there
