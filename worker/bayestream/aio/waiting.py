"""One reader of a stream for all the tasks that wait for a prediction on it."""

import asyncio
from collections import deque
from weakref import WeakValueDictionary

from bayestream.aio.link import Link
from bayestream.errors import BayestreamError, Unreachable
from bayestream.problems import problem
from bayestream.results import PredictionJson, Sent
from bayestream.store.redis.store import RedisStore
from bayestream.stream.producer import Follower, answers, just_before, new_id, timed_out

_REMEMBERED = 10_000
_RETRY_SECONDS = 0.1

Answer = asyncio.Future[PredictionJson]


def _position(entry: str) -> tuple[int, ...]:
    return tuple(map(int, entry.split("-")))


class _Recent:
    """The latest answers that were read, since one may come before anyone waits for it."""

    def __init__(self, after: str) -> None:
        self.after = after  # It has all that were read after this entry.
        self._order: deque[tuple[str, str | None]] = deque()
        self._by_id: dict[str | None, list[PredictionJson]] = {}

    def add(self, entry: str, answer: PredictionJson) -> None:
        self._order.append((entry, answer["id"]))
        self._by_id.setdefault(answer["id"], []).append(answer)
        if len(self._order) > _REMEMBERED:
            self.after, oldest = self._order.popleft()
            del self._by_id[oldest][0]
            if not self._by_id[oldest]:
                del self._by_id[oldest]

    def answer_to(self, sent: Sent) -> PredictionJson | None:
        return next((each for each in self._by_id.get(sent.id, ()) if answers(each, sent)), None)


class Waiting:
    """The reader runs only while someone waits, and outlasts an outage."""

    def __init__(self, store: RedisStore, link: Link, stream: str) -> None:
        self.link = link
        self.loop = asyncio.get_running_loop()
        self._store = store
        self._stream = stream
        self._waiters: dict[str | None, dict[Answer, Sent]] = {}  # by id
        self._recent: _Recent | None = None  # of the reader, if there is one
        self._readers: set[asyncio.Task[None]] = set()  # with any that have yet to stop
        self._outage: Unreachable | None = None

    async def answer_to(self, sent: Sent, timeout: float) -> PredictionJson:
        after = just_before(sent)
        if self._recent is None or _position(after) < _position(self._recent.after):
            self._read_from(after)
        elif answer := self._recent.answer_to(sent):
            return answer
        future: Answer = self.loop.create_future()
        self._waiters.setdefault(sent.id, {})[future] = sent
        try:
            async with asyncio.timeout(timeout):
                return await future
        except TimeoutError:
            if self._outage:
                raise Unreachable(self._outage.problem) from None
            raise timed_out(sent, timeout) from None
        finally:
            if self._remove(sent.id, future) and not self._waiters:
                self._stop()

    def _remove(self, id: str, future: Answer) -> bool:
        was_there = self._waiters.get(id, {}).pop(future, None) is not None
        if was_there and not self._waiters[id]:
            del self._waiters[id]
        return was_there

    def _stop(self) -> None:
        self._recent = self._outage = None
        for reader in self._readers:
            if not reader.cancelling():  # A second time would interrupt its clean-up.
                reader.cancel()

    def _read_from(self, after: str) -> None:
        self._stop()
        self._recent = _Recent(after)
        reader = self.loop.create_task(self._read(self._recent))
        self._readers.add(reader)
        reader.add_done_callback(self._readers.discard)

    async def _read(self, recent: _Recent) -> None:
        follower = Follower(self._store, self._stream, recent.after)
        while self._recent is recent and self._waiters:
            try:
                # After an outage, a reply must show at once that it is over.
                command = follower.command(at_once=self._outage is not None)
                found = follower.take(await self.link.call(command))
            except Unreachable as error:
                self._outage = error
                await asyncio.sleep(_RETRY_SECONDS)
            except Exception as error:
                self._fail(error)
            else:
                self._outage = None
                for entry, answer in found:
                    recent.add(entry, answer)
                    self._hand_over(answer)
        if self._recent is recent:
            self._recent = None

    def _hand_over(self, answer: PredictionJson) -> None:
        for future, sent in list(self._waiters.get(answer["id"], {}).items()):
            if answers(answer, sent):
                self._remove(sent.id, future)
                if not future.done():
                    future.set_result(answer)

    def _fail(self, error: Exception) -> None:
        waiters, self._waiters = self._waiters, {}
        for futures in waiters.values():
            for future in futures:
                if not future.done():
                    future.set_exception(error)

    async def close(self) -> None:
        self._fail(BayestreamError(problem("model_closed")))
        self._stop()
        await asyncio.gather(*self._readers, return_exceptions=True)


class OnLoop:
    """What a model has on one event loop, to which connections belong."""

    def __init__(self, store: RedisStore) -> None:
        self.link = Link(store.server)
        self.loop = asyncio.get_running_loop()
        self.address = new_id()  # the `reply_to` of its questions
        self._store = store
        self._by_stream: WeakValueDictionary[str, Waiting] = WeakValueDictionary()

    async def answer_to(self, sent: Sent, timeout: float) -> PredictionJson:
        stream = self._store.keys.replies(sent.reply_to)
        waiting = self._by_stream.get(stream) or Waiting(self._store, self.link, stream)
        self._by_stream[stream] = waiting
        return await waiting.answer_to(sent, timeout)

    async def close(self) -> None:
        for waiting in list(self._by_stream.values()):
            await waiting.close()
        await self.link.close()
