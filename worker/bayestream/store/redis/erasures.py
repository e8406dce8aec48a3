"""The ids that an erase has set out to remove, so that the next one can finish its work."""

from collections.abc import Collection, Iterable, Mapping
from hashlib import blake2b
from itertools import islice

from bayestream.store import erased
from bayestream.store.redis.store import RedisStore
from bayestream.store.store import Wanted
from bayestream.store.writes import set_fields
from bayestream.text.documents import Document

_PAGE = 2000


def digest(key: str) -> str:
    return blake2b(key.encode(), digest_size=16).hexdigest()


def unfinished(store: RedisStore) -> dict[str, str]:
    """Each id, by its digest. It is empty once only the server's files are left to do."""
    pages = store.pages(store.keys.erasing, _PAGE)
    return {name.decode(): key.decode() for page in pages for name, key in page.items()}


def has_begun(store: RedisStore, key: str) -> bool:
    return any(store.fields(store.keys.erasing, [digest(key)]))


def abandoned(store: RedisStore) -> int:
    """How many ids are unfinished, while no erase is at work on them."""
    if b" erase " in (store.server.call("GET", store.keys.lease) or b""):
        return 0
    return len(unfinished(store))  # A worker asks too, and has no right to HLEN.


def _put(store: RedisStore, digests: list[str], ids: list[str]) -> None:
    for start in range(0, len(ids), _PAGE):
        some = slice(start, start + _PAGE)
        write = set_fields(store.keys.erasing, digests[some], ids[some])
        store.run_commit({"frees_memory": True}, [write])


def begin(store: RedisStore, ids: Collection[str]) -> None:
    _put(store, list(map(digest, ids)), list(ids))


def keep_out(
    store: RedisStore, ids: Collection[str], documents: Iterable[tuple[str, Document]]
) -> None:
    """Before anything is removed, so that no text is gone whose digests are not there."""
    texts: dict[str, list[Document]] = {key: [] for key in ids}
    for key, document in documents:
        if document.size:
            texts[key].append(document)
    now = store.read(Wanted(clock=True)).now
    left = iter(texts.items())
    while piece := list(islice(left, _PAGE)):
        digests: dict[str, erased.Erasure] = {}
        for key, own in piece:
            for name, erasure in erased.of_message(key, own, now).items():
                digests[name] = erasure.joined(digests.get(name, erasure))
        add(store, digests)


def add(store: RedisStore, digests: Mapping[str, erased.Erasure]) -> None:
    store.run_commit({"frees_memory": True}, [erased.adding(store, digests)])


def keep_only_digests(store: RedisStore, digests: Collection[str]) -> None:
    """An id may be personal too, so it must be gone before the server's files are rewritten."""
    _put(store, list(digests), [""] * len(digests))


def finish(store: RedisStore, digests: Collection[str]) -> None:
    store.delete_fields(store.keys.erasing, list(digests))
