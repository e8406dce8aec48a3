"""From redis-py's errors to ours, each with its cause and its remedy."""

from redis import exceptions

from bayestream.errors import BayestreamError, Unreachable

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
    return Unreachable(
        f"{address} is a node of a Cluster: use redis+cluster://host:port, with no database."
    )


def translate(error: Exception, address: str, expects_cluster: bool) -> BayestreamError:
    text = str(error)
    if text.startswith(_STREAM_GONE):
        return NoGroup(f"the stream or its group is gone: {text}")
    if cause := _why_writes_fail(error):
        return WritesRefused(f"Redis refuses writes: {cause}.")
    if not expects_cluster and _comes_from_cluster(error):
        return only_a_node(address)
    if "unknown command 'SENTINEL'" in text:
        return Unreachable(f"{address} is not a Sentinel: name the sentinels, or use redis://.")
    if isinstance(error, _OUTAGES) or text.startswith(_PASSING):
        return Unreachable(
            f"cannot use Redis at {address}: {text.rstrip('.')}. Check {_what_to_check(error)}."
        )
    if isinstance(error, exceptions.OutOfMemoryError):
        return OutOfMemory("Redis is at maxmemory: raise it, or shrink or drop a model")
    if isinstance(error, exceptions.NoPermissionError) or text.startswith(_FORBIDDEN_IN_SCRIPT):
        return Forbidden(f"Redis refused: {text.rstrip('.')}. docs/operations.md lists the rights.")
    return BayestreamError(f"Redis refused: {text}")


def _why_writes_fail(error: Exception) -> str | None:
    text = str(error).partition(" script: ")[0]
    if isinstance(error, exceptions.ReadOnlyError):
        return "it is a read-only replica. Use its primary, or wait for the failover to end"
    if text.startswith("NOREPLICAS"):
        return "it has fewer healthy replicas than min-replicas-to-write. Bring a replica back"
    if text.startswith("MISCONF"):
        detail = "its last snapshot failed" if "RDB" in text else text.removeprefix("MISCONF ")
        return f"its disk is full or failing ({detail}). Free some space, or see the server's log"
    return None


def _comes_from_cluster(error: Exception) -> bool:
    redirections = (exceptions.AskError, exceptions.ClusterCrossSlotError)
    return isinstance(error, redirections) or str(error).startswith(_SAID_BY_CLUSTER)


def _what_to_check(error: Exception) -> str:
    if isinstance(error, exceptions.AuthenticationError):
        return "the user and password"
    if isinstance(error, exceptions.MaxConnectionsError) or str(error) == "Too many connections":
        return "max_connections in the URL: each thread needs a connection"
    if str(error).startswith("max number of clients"):
        return "maxclients on the server"
    return "the URL, and that the server is up"
