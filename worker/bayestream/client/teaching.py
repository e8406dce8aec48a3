"""Learning from an LLM, or from any other machine that labels."""

import threading
from collections.abc import Callable, Iterator, Mapping

from bayestream.client.base import Connected
from bayestream.declaring import values_for
from bayestream.results import Taught, TeacherReport
from bayestream.stream import producer
from bayestream.teacher.options import TEACHER_OPTIONS, TeacherOptions


class TeacherMethods(Connected):
    def teacher(
        self,
        *,
        endpoint: str | None = None,
        llm: str | None = None,
        function: Callable[[str, list[str]], object] | str | None = None,
        backlog: int | None = None,
        drain: bool = False,
        budget: int = TeacherOptions.budget,
        concurrency: int = TeacherOptions.concurrency,
        describe: Mapping[str, str] | None = None,
        by: str = TeacherOptions.by,
        timeout: float = TeacherOptions.timeout,
        stop: threading.Event | None = None,
    ) -> TeacherReport:
        """Ask about what the model declines, and learn the replies, until `stop` is set.

        The options are the flags of `bayestream teacher`. It logs to the logger `bayestream`.
        """
        from bayestream.teacher.starting import teach

        describe = describe or {}
        options = TeacherOptions(**values_for(TEACHER_OPTIONS, locals()))
        return teach(self._store, options, stop or threading.Event())

    def taught(self, *, from_start: bool = False, timeout: float | None = None) -> Iterator[Taught]:
        """The teacher's answers from this call on, for `timeout` seconds or for ever."""
        return producer.follow_from(self._store, self._store.keys.taught, from_start, timeout)
