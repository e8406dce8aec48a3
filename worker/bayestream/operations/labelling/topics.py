"""`topics`: groups of waiting messages, and labelling a group in one step."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

import orjson
from xxhash import xxh32_hexdigest

from bayestream.declaring import whole_number
from bayestream.engine.batches import run_all
from bayestream.engine.requests import LABEL, Outcome, Request
from bayestream.errors import InvalidInput
from bayestream.operations.examples import require_texts
from bayestream.operations.inputs import checked_ids
from bayestream.operations.labelling import samples
from bayestream.problems import problem
from bayestream.results import GroupReport, NewTopic, Topic
from bayestream.store.head import Head
from bayestream.store.records import STANDING
from bayestream.store.redis import predictions
from bayestream.store.redis.store import RedisStore
from bayestream.store.store import Wanted
from bayestream.text.limits import check_labels, check_sender
from bayestream.text.tags import reported

_MOST_GROUPED = 20_000
_WATCHED = 2000  # of the latest predictions, for new topics
_FEWEST_WATCHED = 15
_MOST_WARNED_OF = 3
_TYPICAL, _SHOWN = 5, 300  # texts, and characters of each
_TAKEN = (Outcome.LEARNED, Outcome.REPLACED)


def _topics(
    store: RedisStore, head: Head, ids: Sequence[str], most: int, limit: int, only_new: bool = False
) -> list[Topic]:
    from bayestream.likeness.grouping import groups_of, telling_words  # scipy is slow to load.

    if not (waiting := samples.sample(store, ids, most)):
        return []
    keys, questions = list(waiting), list(waiting.values())
    guesses = samples.Guesses.of(store, questions)
    space = samples.space_of(head, questions + samples.some_examples(store, head))
    found: list[Topic] = []
    for group in groups_of(space.points, guesses.doubts, limit, only_new):
        members, texts = group.members.tolist(), dict[str, None]()
        for member in islice(members, _TYPICAL**2):
            texts[space.gist(questions[member].document)[:_SHOWN]] = None
        ((label, _),) = Counter(guesses.labels[n] for n in members).most_common(1)
        sureness = sum(1 - guesses.doubts[n] for n in members if guesses.labels[n] == label)
        found.append(
            {
                "size": len(members),
                "ids": [keys[n] for n in members],
                "words": telling_words(space, group.members),
                "texts": list(texts)[:_TYPICAL],
                "label": reported(label),
                "confidence": float(sureness / len(members)) if label else None,
                "is_new": group.is_new,
            }
        )
    return found


def topics(store: RedisStore, limit: int) -> list[Topic]:
    limit, head = whole_number("limit", limit, 0), require_texts(store.current(), "group them")
    if not (ids := samples.waiting_ids(store, head, _MOST_GROUPED)):
        store.existing()
    return _topics(store, head, ids, _MOST_GROUPED, limit)


def new_topics(store: RedisStore, head: Head) -> list[NewTopic]:
    """Among the latest predictions. A backlog is expected to hold what the model does not know."""
    ids = samples.recent_ids(store, _WATCHED)
    if len(ids) < _FEWEST_WATCHED or len(head.state.totals.labels) < 2:
        return []
    return [
        {"size": each["size"], "words": each["words"], "label": each["label"]}
        for each in _topics(store, head, ids, _WATCHED, _MOST_WARNED_OF, only_new=True)
    ]


def group_start(group: object) -> int:
    """A group's name starts with the millisecond before its labels."""
    start = group.partition("-")[0] if isinstance(group, str) else ""
    if not (start.isascii() and start.isdecimal() and len(start) < 16):
        raise InvalidInput(problem("unknown_group", group=group))
    return int(start)


def _labelled_before(store: RedisStore, ids: list[str], request: str) -> dict[str, str]:
    """The ids that this very request has labelled already, each with its group."""
    found = {}
    for _, message in predictions.messages(store, ids):
        if message.is_waiting or not (message.example and message.example.label):
            continue
        for event in message.example.history:
            if event.state == STANDING and event.group.endswith(request):
                found[message.id] = event.group
    return found


def label_group(
    store: RedisStore, ids: Iterable[str], given: object, by: str | None
) -> GroupReport:
    """The same request again, as after a lost reply, finishes the same group and reports it."""
    keys, label, sender = checked_ids(ids), check_labels(given), check_sender(by)
    require_texts(store.existing(), "label them")
    request = "-" + xxh32_hexdigest(orjson.dumps([sorted(keys), reported(label), sender]))
    before = _labelled_before(store, keys, request)
    group = min(before.values(), default=None) or f"{store.read(Wanted(clock=True)).now}{request}"
    left = [key for key in keys if key not in before]
    requests = [Request(LABEL, key, label=label, by=sender, group=group) for key in left]
    results = run_all(store, requests)
    reasons = [each.problem for each in results if each.problem]
    skipped = [k for k, each in zip(left, results, strict=True) if each.outcome not in _TAKEN]
    if reasons and len(skipped) == len(keys):
        raise InvalidInput(reasons[0])
    return {"group": group, "labelled": len(keys) - len(skipped), "skipped": skipped}
