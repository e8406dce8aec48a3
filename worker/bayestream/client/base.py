"""What every part of `Model` has."""

from typing import Self

from bayestream.store.redis.store import RedisStore


class Connected:
    def __init__(self, store: RedisStore) -> None:
        self._store = store

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._store.server.close()

    @property
    def name(self) -> str:
        return self._store.name
