"""A real three-node Cluster and a real Sentinel group, on loopback."""

from contextlib import ExitStack, contextmanager

from tests.support.servers import RedisServer, eventually, free_port

SLOTS = 16384


def _node():
    return RedisServer("--cluster-enabled", "yes", "--cluster-port", free_port(), tcp=True)


def _meet(nodes):
    bus = nodes[0].client.config_get("cluster-port")["cluster-port"]
    for node in nodes[1:]:
        node.client.execute_command("CLUSTER", "MEET", "127.0.0.1", nodes[0].port, bus)

    def knows_everyone(node):
        shards = node.client.execute_command("CLUSTER", "NODES")
        is_ok = b"state:ok" in node.client.execute_command("CLUSTER", "INFO")
        return is_ok and shards.count(b"master") == len(nodes)

    eventually(lambda: all(map(knows_everyone, nodes)), what="the Cluster")


@contextmanager
def cluster():
    with ExitStack() as cleanup:
        nodes = [cleanup.enter_context(_node()) for _ in range(3)]
        for number, node in enumerate(nodes):
            first, last = number * SLOTS // 3, (number + 1) * SLOTS // 3 - 1
            node.client.execute_command("CLUSTER", "ADDSLOTSRANGE", first, last)
            node.client.execute_command("CLUSTER", "SET-CONFIG-EPOCH", number + 1)
        _meet(nodes)
        yield nodes


@contextmanager
def new_shard(nodes):
    """It has no slot yet."""
    with _node() as node:
        # Or it would become a replica in the middle of giving its last slot away.
        node.client.config_set("cluster-allow-replica-migration", "no")
        _meet([*nodes, node])
        yield node


def url_of(nodes):
    return "redis+cluster://" + ",".join(f"127.0.0.1:{node.port}" for node in nodes)


def first_place_of(model, nodes):
    """Its slot, and the node that has that in a new Cluster."""
    slot = nodes[0].client.execute_command("CLUSTER", "KEYSLOT", model)
    return slot, nodes[sum(slot >= number * SLOTS // 3 for number in (1, 2))]


def move_slot(slot, source, target, nodes, between_keys):
    """As `redis-cli --cluster reshard` does, but a few keys at a time."""

    def call(node, *command):
        return node.client.execute_command("CLUSTER", *command)

    call(target, "SETSLOT", slot, "IMPORTING", call(source, "MYID"))
    call(source, "SETSLOT", slot, "MIGRATING", call(target, "MYID"))
    while keys := call(source, "GETKEYSINSLOT", slot, 3):
        source.client.execute_command(
            "MIGRATE", "127.0.0.1", target.port, "", 0, 10_000, "KEYS", *keys
        )
        between_keys()
    for node in sorted(nodes, key=lambda node: node is not target):
        call(node, "SETSLOT", slot, "NODE", call(target, "MYID"))


@contextmanager
def sentinel_group():
    """Yields the URL, the primary and the replica."""
    with ExitStack() as cleanup:
        primary = cleanup.enter_context(RedisServer("--repl-diskless-sync-delay", 0, tcp=True))
        replica = cleanup.enter_context(
            RedisServer("--replicaof", "127.0.0.1", primary.port, tcp=True)
        )
        eventually(lambda: replica.client.info()["master_link_status"] == "up")
        config = (
            f"sentinel monitor main 127.0.0.1 {primary.port} 2\n"
            "sentinel down-after-milliseconds main 1500\n"
            "sentinel failover-timeout main 4000\n"
        )
        sentinels = [
            cleanup.enter_context(RedisServer("--sentinel", tcp=True, config=config))
            for _ in range(3)
        ]
        for sentinel in sentinels:

            def knows_everyone(client=sentinel.client):
                state = client.sentinel_master("main")
                return state["num-other-sentinels"] == 2 and state["num-slaves"] == 1

            eventually(knows_everyone, what="Sentinel")
        hosts = ",".join(f"127.0.0.1:{sentinel.port}" for sentinel in sentinels)
        yield f"redis+sentinel://{hosts}/main", primary, replica
