"""Which messages the teacher is asked about."""

import logging

from bayestream.operations.labelling.review import most_telling
from bayestream.store.redis import predictions, teaching
from bayestream.store.redis.store import RedisStore
from bayestream.store.redis.teaching import Ask

log = logging.getLogger("bayestream")

_SITTING = 20
_SITTING_SHARE = 0.1  # of those so far; a large model changes less with each label


class Queue:
    """What the model was unsure of, with a random share of the rest, oldest first."""

    job = teaching.QUEUE

    def __init__(self, store: RedisStore) -> None:
        self._store = store
        self._last = 0

    def more(self, sent: int, is_settled: bool, is_idle: bool) -> list[Ask]:
        asks = teaching.asks_after(self._store, 0 if is_idle else self._last)
        if asks:
            self._last = asks[-1].number
        return asks

    def all_the_rest(self) -> list[Ask]:
        rest: list[Ask] = []
        while page := teaching.asks_after(self._store, rest[-1].number if rest else self._last):
            rest += page
        if rest:
            self._last = rest[-1].number
        return rest

    def may_have_more(self) -> bool:
        return teaching.waiting(self._store) > 0


class Review:
    """What review would choose, a sitting at a time, so that each follows from the last."""

    job = "review"

    def __init__(self, store: RedisStore, count: int) -> None:
        self._store = store
        self._count = count
        self._chosen: set[str] = set()

    def more(self, sent: int, is_settled: bool, is_idle: bool) -> list[Ask]:
        size = min(max(_SITTING, int(_SITTING_SHARE * sent)), self._count - sent)
        if not is_settled or size <= 0:
            return []
        if sent:
            log.info("asked about %d of %d", sent, self._count)
        with_people = predictions.reserve(self._store, self.job, [])
        ids = most_telling(self._store, size, self._chosen | with_people, [])
        self._chosen.update(ids)
        return list(map(Ask, ids))

    def all_the_rest(self) -> list[Ask]:
        """None, since the next sitting follows from this one."""
        return []

    def may_have_more(self) -> bool:
        return True
