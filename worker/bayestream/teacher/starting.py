"""`teacher`: check what was asked for, say what will happen, and run the loop."""

import logging
import threading
from collections.abc import Mapping
from contextlib import ExitStack, closing
from importlib.util import find_spec

from bayestream.engine.featurisers import warm_up
from bayestream.errors import BayestreamError, InvalidInput
from bayestream.model.settings import whole_number
from bayestream.operations.examples import require_texts
from bayestream.problems.commands import command
from bayestream.results import TeacherReport
from bayestream.store.head import Head
from bayestream.store.records import STANDING
from bayestream.store.redis import teaching
from bayestream.store.redis.examples import every_example
from bayestream.store.redis.store import RedisStore
from bayestream.teacher.function import Function, Labeller
from bayestream.teacher.loop import Options, Teacher
from bayestream.teacher.replies import Choices, Oracle
from bayestream.text.limits import check_sender
from bayestream.wording import counted

log = logging.getLogger("bayestream")

_MOST_AT_ONCE = 256
_LONGEST_TIMEOUT = 3600


def _chat(endpoint: str, llm: str, timeout: float, closings: ExitStack) -> Oracle:
    if not find_spec("openai"):
        raise BayestreamError("an LLM needs the extra `llm`: pip install 'bayestream[llm]'")
    if not 0 < timeout <= _LONGEST_TIMEOUT:
        raise InvalidInput(f"timeout must be above 0, and at most {_LONGEST_TIMEOUT} seconds")
    from bayestream.teacher.chat import Chat

    return closings.enter_context(closing(Chat(endpoint, llm, timeout)))


def _refuse_a_person(store: RedisStore, head: Head, by: str) -> None:
    """In other commands --by is who you are, so this is an easy slip."""
    if by not in head.settings.machines and any(
        each.by == by and each.state == STANDING
        for example in every_example(store)
        for each in example.history
    ):
        raise InvalidInput(
            f"{by!r} has given labels as a person: choose another --by or, if those are a "
            "machine's too, say so with `configure --machine`"
        )


def _announce(store: RedisStore, head: Head) -> None:
    settings = head.settings
    if not settings.keeps_answers:
        raise InvalidInput(
            "this model keeps no predictions (--keep-predictions), so has none to ask"
        )
    if not (settings.has_threshold or settings.multi_label):
        remedy = command(store.name, "configure", "--target-precision", "0.95")
        log.warning("with no threshold, the model declines almost nothing: run `%s`", remedy)
    log.info("%s for the teacher so far", counted(teaching.waiting(store), "message"))


def teach(
    store: RedisStore,
    *,
    endpoint: str | None,
    llm: str | None,
    function: Labeller | str | None,
    backlog: int | None,
    drain: bool,
    budget: int,
    concurrency: int,
    describe: Mapping[str, str],
    by: str,
    timeout: float,
    stop: threading.Event,
) -> TeacherReport:
    if bool(endpoint) != bool(llm) or bool(endpoint) == (function is not None):
        raise InvalidInput("give either --endpoint and --llm, or --function")
    if function is not None and describe:
        raise InvalidInput("--describe is for an LLM; a function gets only the labels' names")
    if backlog is not None and drain:
        raise InvalidInput("give either --backlog or --drain")
    if not (by := check_sender(by)):
        raise InvalidInput("the teacher's labels need a name in --by")
    options = Options(
        by,
        describe,
        whole_number("budget", budget, 1),
        whole_number("concurrency", concurrency, 1, _MOST_AT_ONCE),
        None if backlog is None else whole_number("backlog", backlog, 1),
        drain or backlog is not None,
    )
    head = require_texts(store.existing(), "show them to a teacher")
    choices = Choices.of(store.name, head, describe)
    for label in describe:
        choices.require(label)
    _refuse_a_person(store, head, by)
    with ExitStack() as closings:
        oracle = _chat(endpoint, llm, timeout, closings) if endpoint and llm else Function(function)
        if backlog is None:
            _announce(store, head)
        warm_up(head)
        store.open_for_writing()
        return Teacher(store, oracle, options).run(stop)
