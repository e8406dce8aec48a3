"""Which messages the teacher is asked about."""

import logging
import random
from collections import deque

from bayestream.operations.labelling import samples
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

    def take_unlike(self, fresh: deque[Ask], is_first: bool) -> Ask:
        """One that is unlike those at the head: the newest at first, and then any."""
        while page := teaching.asks_after(self._store, self._last):
            fresh += page
            self._last = page[-1].number
        place = -1 if is_first else random.randrange(len(fresh))
        ask = fresh[place]
        del fresh[place]
        return ask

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

    def take_unlike(self, fresh: deque[Ask], is_first: bool) -> Ask:
        """Review likes odd texts, which an LLM may refuse. So any row replaces the last."""
        store, turn = self._store, len(self._chosen)
        ids = samples.waiting_ids(store, store.current(), samples.RECENT, turn)
        without = self._chosen | predictions.reserve(store, self.job, [])
        sampled = samples.sample(store, ids, 1, turn, without)
        drawn = next(iter(sampled), fresh.pop().id)
        self._chosen.add(drawn)
        return Ask(drawn)

    def may_have_more(self) -> bool:
        return True
