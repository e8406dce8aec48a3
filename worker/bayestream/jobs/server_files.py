"""The last step of whatever deletes texts for good."""

from bayestream.problems import problem
from bayestream.results import Problem
from bayestream.store.redis import host
from bayestream.store.redis.store import RedisStore


def purge_files(store: RedisStore) -> list[Problem]:
    """Leave nothing deleted in the embedded server's files. For another, say what is left to do."""
    return [] if host.rewrite_files(store) else [problem("left_in_server_files")]
