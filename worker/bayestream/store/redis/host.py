"""What the server says of itself, and of the models that it holds."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from bayestream.connection.rewriting import files_name
from bayestream.connection.server import Server
from bayestream.store.keys import input_of, model_and_suffix, start_of_keys
from bayestream.store.redis.store import RedisStore


def _models_by_suffix(server: Server, start: str, suffixes: str) -> dict[str, list[str]]:
    """`suffixes` is a pattern of Redis's."""
    server.require_every_key()
    found = defaultdict(list)
    for key in server.keys_matching(f"{start_of_keys(start)}*}}:{suffixes}"):
        model, suffix = model_and_suffix(key)
        found[suffix].append(model)
    return found


def model_names(server: Server) -> list[str]:
    return sorted(_models_by_suffix(server, "", "model")["model"])


def models_with_input(server: Server, start: str) -> list[str]:
    """Those whose names start so. They need not exist."""
    return _models_by_suffix(server, start, "in")["in"]


def names_in_use(server: Server) -> list[str]:
    """Of the models, and of the inputs that have none."""
    found = _models_by_suffix(server, "", "[im][no]*")
    return sorted({*found["model"], *found["in"]})


def require_rights_to(server: Server, pattern: str) -> None:
    """A worker that may not find or read these models would only look idle."""
    server.require_every_key()
    key = input_of(pattern.replace("*", "-"))
    server.call("EXISTS", key)
    server.require_scan(key)


def info(store: RedisStore, reuse: float = 0) -> dict[str, Any]:
    return store.server.info(store.keys.head, reuse)


def location(store: RedisStore) -> dict[str, Any]:
    embedded = store.server.embedded
    return {
        "url": store.server.address,
        "embedded": embedded is not None,
        "data": embedded.shown_home if embedded else None,
        "socket": str(embedded.socket) if embedded else None,
    }


def memory(store: RedisStore, labels: Iterable[str]) -> dict[str, int | None]:
    """Estimated bytes by part, or None for each if the server does not tell."""
    keys, server = store.keys, store.server
    parts = {
        "counts": [keys.head, *store.count_hashes, *map(keys.words, labels)],
        "examples": [*keys.of_examples, *keys.of_seeds, keys.erased],
        "kept_predictions": [*keys.of_answers, keys.teacher_texts],
        "backlog": keys.of_backlog,
        "streams": [keys.input, keys.output, keys.taught, keys.dead],
    }
    if server.memory_usage(keys.head) is None:
        return dict.fromkeys([*parts, "total"])
    sizes = {
        part: sum(
            filter(None, server.pipeline([("MEMORY USAGE", n, "SAMPLES", 200) for n in names]))
        )
        for part, names in parts.items()
    }
    return {**sizes, "total": sum(sizes.values())}


def is_only_in_files(store: RedisStore) -> bool:
    """Whether the model was dropped, and the embedded server's files have not been rewritten."""
    keys, server = store.keys, store.server
    if not server.embedded or server.call("EXISTS", keys.head):
        return False
    # One that had only streams never had a head.
    gone = [keys.head] if server.call("EXISTS", keys.input) else [keys.head, keys.input]
    return files_name(server.embedded.home, gone)


def rewrite_files(store: RedisStore) -> bool:
    return store.server.rewrite_files()
