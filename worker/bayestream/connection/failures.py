"""From redis-py's errors to ours."""

from redis import exceptions

from bayestream.errors import BayestreamError, Unreachable
from bayestream.problems import problem
from bayestream.results import Problem

REDIS_ERRORS = (exceptions.RedisError, exceptions.RedisClusterException)
_OUTAGES = (
    exceptions.ConnectionError,
    exceptions.TimeoutError,
    exceptions.ClusterError,
    exceptions.TryAgainError,
    exceptions.AskError,
    exceptions.RedisClusterException,
)
# Only the start of a message is matched, since the rest may quote a key or a user's text.
_PASSING = ("BUSY ", "UNBLOCKED", "MASTERDOWN", "CLUSTERDOWN", "TRYAGAIN")
_STREAM_GONE = (
    "NOGROUP",
    "UNBLOCKED the ",
    "no such key",
    "The XGROUP subcommand requires the key to exist",
)
# Older versions of redis-py have classes for these only in their Cluster client.
_SAID_BY_CLUSTER = ("MOVED ", "ASK ", "CROSSSLOT ", "SELECT is not allowed in cluster mode")
_FORBIDDEN_IN_SCRIPT = ("The user executing the script can't", "ACL failure in script")


class NoGroup(BayestreamError):
    """The input stream, or its consumer group, is gone."""


class OutOfMemory(BayestreamError):
    """Redis is at maxmemory."""


class WritesRefused(Unreachable):
    """Redis answers reads, but takes no write for the moment."""


class Forbidden(BayestreamError):
    """The user lacks the right to a command or a key."""


def only_a_node(address: str) -> Unreachable:
    return Unreachable(problem("wrong_url_scheme.cluster", address=address))


def translate(error: Exception, address: str, expects_cluster: bool) -> BayestreamError:
    text = str(error)
    if text.startswith(_STREAM_GONE):
        return NoGroup(problem("input_gone.refused", cause=text))
    if refusal := _why_writes_fail(error):
        return WritesRefused(refusal)
    if not expects_cluster and _comes_from_cluster(error):
        return only_a_node(address)
    if "unknown command 'SENTINEL'" in text:
        return Unreachable(problem("wrong_url_scheme.no_sentinel", address=address))
    if isinstance(error, _OUTAGES) or text.startswith(_PASSING):
        return Unreachable(_outage(error, address))
    if isinstance(error, exceptions.OutOfMemoryError):
        return OutOfMemory(problem("redis_memory_full"))
    if isinstance(error, exceptions.NoPermissionError) or text.startswith(_FORBIDDEN_IN_SCRIPT):
        return Forbidden(problem("redis_rights_missing", cause=text.rstrip(".")))
    return BayestreamError(problem("redis_refused", cause=text))


def _why_writes_fail(error: Exception) -> Problem | None:
    text = str(error).partition(" script: ")[0]
    if isinstance(error, exceptions.ReadOnlyError):
        return problem("read_only_replica")
    if text.startswith("NOREPLICAS"):
        return problem("too_few_replicas")
    if text.startswith("MISCONF"):
        cause = "its last snapshot failed" if "RDB" in text else text.removeprefix("MISCONF ")
        return problem("disk_failing.writes_refused", cause=cause)
    return None


def _comes_from_cluster(error: Exception) -> bool:
    redirections = (exceptions.AskError, exceptions.ClusterCrossSlotError)
    return isinstance(error, redirections) or str(error).startswith(_SAID_BY_CLUSTER)


def _outage(error: Exception, address: str) -> Problem:
    text = str(error)
    cause = text.rstrip(".")
    if isinstance(error, exceptions.AuthenticationError):
        return problem("redis_login_failed", address=address, cause=cause)
    if isinstance(error, exceptions.MaxConnectionsError) or text == "Too many connections":
        return problem("too_many_connections.client", address=address, cause=cause)
    if text.startswith("max number of clients"):
        return problem("too_many_connections.server", address=address, cause=cause)
    return problem("redis_unreachable", address=address, cause=cause)
