"""`teacher`: check what was asked for, say what will happen, and run the loop."""

import logging
import threading
from contextlib import closing
from importlib.util import find_spec

from bayestream.engine.featurisers import warm_up
from bayestream.errors import BayestreamError, InvalidInput
from bayestream.operations.examples import require_texts
from bayestream.problems import log_problem, problem
from bayestream.results import TeacherReport
from bayestream.store.head import Head
from bayestream.store.records import STANDING
from bayestream.store.redis import teaching
from bayestream.store.redis.examples import every_example
from bayestream.store.redis.store import RedisStore
from bayestream.teacher.function import Function
from bayestream.teacher.loop import Teacher
from bayestream.teacher.options import TeacherOptions
from bayestream.teacher.replies import Choices, Oracle
from bayestream.wording import counted

log = logging.getLogger("bayestream")

_LONGEST_TIMEOUT = 3600


def _oracle(options: TeacherOptions) -> Oracle:
    if not 0 < options.timeout <= _LONGEST_TIMEOUT:
        raise InvalidInput(problem("out_of_range.timeout", most=_LONGEST_TIMEOUT))
    if not (options.endpoint and options.llm):
        return Function(options.function, options.timeout)
    if not find_spec("openai"):
        raise BayestreamError(problem("llm_package_missing"))
    from bayestream.teacher.chat import Chat

    return Chat(options.endpoint, options.llm, options.timeout)


def _refuse_a_person(store: RedisStore, head: Head, by: str) -> None:
    """In other commands `by` is who you are, so this is an easy slip."""
    if by not in head.settings.machines and any(
        each.by == by and each.state == STANDING
        for example in every_example(store)
        for each in example.history
    ):
        raise InvalidInput(problem("sender_is_a_person", by=by))


def _announce(store: RedisStore, head: Head) -> None:
    settings = head.settings
    if not settings.keeps_answers:
        raise InvalidInput(problem("keeps_no_predictions"))
    if not (settings.has_threshold or settings.multi_label):
        log_problem(problem("no_threshold", model=store.name))
    log.info("%s for the teacher so far", counted(teaching.waiting(store), "message"))


def teach(store: RedisStore, options: TeacherOptions, stop: threading.Event) -> TeacherReport:
    head = require_texts(store.existing(), "show them to a teacher")
    choices = Choices.of(store.name, head, options.describe)
    for label in options.describe:
        choices.require(label)
    _refuse_a_person(store, head, options.by)
    with closing(_oracle(options)) as oracle:
        if options.backlog is None:
            _announce(store, head)
        warm_up(head)
        store.open_for_writing()
        return Teacher(store, oracle, options).run(stop)
