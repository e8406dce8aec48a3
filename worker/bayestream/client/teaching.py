"""Learning from an LLM, or from any other machine that labels."""

import threading
from collections.abc import Callable, Iterator, Mapping

from bayestream.client.base import Connected
from bayestream.results import Taught, TeacherReport
from bayestream.stream import producer


class Teaching(Connected):
    def teacher(
        self,
        *,
        endpoint: str | None = None,
        llm: str | None = None,
        function: Callable[[str, list[str]], object] | str | None = None,
        backlog: int | None = None,
        drain: bool = False,
        budget: int = 10_000,
        concurrency: int = 4,
        describe: Mapping[str, str] | None = None,
        by: str = "teacher",
        timeout: float = 60.0,
        stop: threading.Event | None = None,
    ) -> TeacherReport:
        """Ask about what the model declines, and learn the replies, until `stop` is set.

        The options are the flags of `bayestream teacher`. It logs to the logger `bayestream`.
        """
        from bayestream.teacher.starting import teach

        return teach(
            self._store,
            endpoint=endpoint,
            llm=llm,
            function=function,
            backlog=backlog,
            drain=drain,
            budget=budget,
            concurrency=concurrency,
            describe=describe or {},
            by=by,
            timeout=timeout,
            stop=stop or threading.Event(),
        )

    def taught(self, *, from_start: bool = False, timeout: float | None = None) -> Iterator[Taught]:
        """The teacher's answers from this call on, for `timeout` seconds or for ever."""
        return producer.follow_from(self._store, self._store.keys.taught, from_start, timeout)
