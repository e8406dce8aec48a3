"""redis-py's clients for Cluster, with what they get wrong during a slot move mended."""

from functools import cache
from typing import Any

import redis
from redis.cluster import PRIMARY

_IS_OLD = int(redis.VERSION[0]) < 6


class _OldCluster(redis.RedisCluster):
    def get_redis_connection(self, node: Any) -> Any:
        client: Any = super().get_redis_connection(node)
        # During a slot move, early redis-py 5.0 gives this a command's options, and crashes.
        client.set_response_callback("ASKING", lambda reply, **_: reply)
        return client


@cache
def _client_type(library: Any) -> Any:
    is_plain = library is redis
    base: Any = _OldCluster if _IS_OLD and is_plain else library.RedisCluster

    class Cluster(base):  # type: ignore[misc]
        def get_node(self, host: Any = None, port: Any = None, node_name: Any = None) -> Any:
            """redis-py knows only the nodes that own slots. It would crash when it is sent to a new
            shard, which is still receiving its first."""
            if known := super().get_node(host, port, node_name):
                return known
            if node_name:
                host, _, port = node_name.rpartition(":")
            options = {} if is_plain else self.connection_kwargs
            node = library.cluster.ClusterNode(host, int(port), PRIMARY, **options)
            return self.nodes_manager.nodes_cache.setdefault(node.name, node)

    return Cluster


def cluster_client(library: Any, nodes: list[tuple[str, int]], options: dict[str, Any]) -> Any:
    """`library` is redis or redis.asyncio."""
    if _IS_OLD:
        options = options | {"cluster_error_retry_attempts": 0}  # It does not go by `retry`.
    seeds = [library.cluster.ClusterNode(host, port) for host, port in nodes]
    return _client_type(library)(startup_nodes=seeds, require_full_coverage=False, **options)
