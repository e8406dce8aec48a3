"""The models that the release stored, and how to put one back.

    recorded = restore(client, "boosted")

writes that fixture's keys to an empty server, as the model `default`, and returns:

| Key | Holds |
|---|---|
| `kind` | boosted or classic |
| `examples` | `[id, text, label]` for each kept example |
| `awaiting` | `[id, text]` for each prediction that awaits a label |
| `review` | what `review --json` gave |
| `reading` | what `observing.read_everything` gave; `observing.read_model` gives a part of it |
| `after` | for each step of `observing.STEPS` that suits it, what that gave on a fresh copy |
| `export` | the text of its export, if it has one; see `write_export` |
| `file` | the file of an interrupted seed |

To compare: `assert not differences(recorded["reading"], read_everything(...), recorded["kind"])`.
"""

import gzip
from pathlib import Path

import orjson

FIXTURES = Path(__file__).parent / "fixtures"
KINDS = ("classic", "boosted")


def of_each_kind(*variants):
    return [f"{kind}-{variant}" for variant in variants for kind in KINDS]


# Made with regex 2024.4.16, to which the star U+2605 is an emoji, and so a word.
OLD_EMOJI = of_each_kind("old-emoji")
EXPORTED = [*KINDS, *of_each_kind("window", "textless"), *OLD_EMOJI]
NAMES = [*EXPORTED, *of_each_kind("tokens", "backlog", "seed"), "classic-dead"]


def load(name):
    return orjson.loads(gzip.decompress((FIXTURES / f"{name}.json.gz").read_bytes()))


def restore(client, name):
    recorded = load(name)
    restore_keys(client, recorded.pop("keys"))
    return recorded


def write_export(recorded, path):
    path.write_bytes(gzip.compress(recorded["export"].encode()))
    return path


def restore_keys(client, stored):
    """Each key has its commands, with bytes as Latin-1. The key follows the command's name."""
    pipeline = client.pipeline(transaction=False)
    for name, commands in stored.items():
        for command, *values in commands:
            arguments = (value.encode("latin-1") for value in values)
            pipeline.execute_command(*command.split(), name, *arguments)
    pipeline.execute()


def dump_keys(client):
    """Every key as commands, since one server cannot always read another's DUMP."""
    return {
        name.decode(): [list(map(_as_text, command)) for command in _commands(client, name)]
        for name in sorted(client.scan_iter(count=1000))
    }


def _as_text(value):
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)


def _flat(pairs):
    return [value for pair in pairs for value in pair]


def _commands(client, name):
    match client.type(name):
        case b"string":
            return [["SET", client.get(name)]]
        case b"hash":
            return [["HSET", *_flat(sorted(client.hgetall(name).items()))]]
        case b"list":
            return [["RPUSH", *client.lrange(name, 0, -1)]]
        case b"set":
            return [["SADD", *sorted(client.smembers(name))]]
        case b"zset":
            members = client.zrange(name, 0, -1, withscores=True)
            return [["ZADD", *_flat(map(reversed, members))]]
    return list(_stream_commands(client, name))


def _stream_commands(client, name):
    info, entries = client.xinfo_stream(name), client.xrange(name)
    for entry, fields in entries:
        yield ["XADD", entry, *_flat(fields.items())]
    if added := info["entries-added"]:
        if not entries:
            yield ["XADD", "MAXLEN", 0, info["last-generated-id"], "trimmed", "at once"]
        yield ["XSETID", info["last-generated-id"], "ENTRIESADDED", added]
    for group in client.xinfo_groups(name):
        read = [] if group["entries-read"] is None else ["ENTRIESREAD", group["entries-read"]]
        yield ["XGROUP CREATE", group["name"], group["last-delivered-id"], "MKSTREAM", *read]
        for held in client.xpending_range(name, group["name"], "-", "+", 10_000):
            claim = ["XCLAIM", group["name"], held["consumer"], 0, held["message_id"]]
            yield [*claim, "IDLE", 60_000, "RETRYCOUNT", held["times_delivered"], "FORCE"]
