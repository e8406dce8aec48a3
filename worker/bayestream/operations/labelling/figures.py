"""The parts of `status` for which today's model must score texts."""

import time
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from bayestream.encoders import is_at_hand
from bayestream.errors import BadEncoder
from bayestream.operations.labelling.audit import judged_today
from bayestream.operations.labelling.progress import progress
from bayestream.operations.labelling.topics import new_topics
from bayestream.quality.audit import Audit
from bayestream.results import LabellingReport, NewTopic
from bayestream.store.head import Head
from bayestream.store.redis.store import RedisStore


@dataclass(frozen=True)
class TodaysFigures:
    audit: Audit | None = None
    labelling: LabellingReport | None = None
    new_topics: list[NewTopic] = field(default_factory=list)
    made: float = field(default_factory=time.monotonic)


_latest = WeakKeyDictionary[RedisStore, tuple[str, TodaysFigures]]()  # each with its epoch


def figures_of_today(store: RedisStore, head: Head, audit: Audit, reuse: float) -> TodaysFigures:
    """Those that were made in the last `reuse` seconds will do. `status` needs no encoder."""
    epoch, figures = _latest.get(store, ("", None))
    if figures and epoch == head.epoch and time.monotonic() - figures.made < reuse:
        return figures
    if not head.exists or (head.settings.encoder and not is_at_hand(head.settings.encoder)):
        return TodaysFigures()
    try:
        figures = TodaysFigures(
            judged_today(store, audit), progress(store, head), new_topics(store, head)
        )
    except BadEncoder:
        return TodaysFigures()
    _latest[store] = head.epoch, figures
    return figures
