"""Looking through a model's records and words without holding Redis."""

import heapq
from collections.abc import Iterator
from typing import Any

import numpy as np

from bayestream.errors import InvalidInput
from bayestream.model.cells import COUNTS, Cells
from bayestream.model.schedule import KIND_NAMED
from bayestream.store.examples import Example, KeptAnswer, id_in
from bayestream.store.ranks import millisecond_of, time_rank
from bayestream.store.store import Store

_PAGE = 100
_REVIEWED_PREDICTIONS = 10_000


def examples_between(
    store: Store, since: int, until: int | None, label: str | None
) -> Iterator[tuple[str, Example]]:
    """Kept examples last changed from millisecond `since` up to, but not including, `until`."""
    start: str | bytes = "[" + time_rank(since)
    end = "+" if until is None else "(" + time_rank(until)
    keys = store.keys
    while members := store.server.call(
        "ZRANGEBYLEX", keys.example_order, start, end, "LIMIT", 0, _PAGE
    ):
        ids = list(map(id_in, members))
        records = store.server.call("HMGET", keys.examples, *ids)
        for example_id, data in zip(ids, records, strict=True):
            example = Example.unpack(data) if data else None
            if example and example.label and label in (None, example.label):
                yield example_id, example
        start = b"(" + members[-1]


def _unlabelled_answers(store: Store) -> Iterator[tuple[str, KeptAnswer]]:
    keys, call = store.keys, store.server.call
    ids = call("ZREVRANGE", keys.answer_order, 0, _REVIEWED_PREDICTIONS - 1)
    for start in range(0, len(ids), _PAGE):
        page = ids[start : start + _PAGE]
        records = call("HMGET", keys.answers, *page), call("HMGET", keys.examples, *page)
        for answer_id, data, example in zip(page, *records, strict=True):
            answer = KeptAnswer.unpack(data) if data else None
            if answer and not (example and Example.unpack(example).text_rank >= answer.rank):
                yield answer_id.decode(), answer


def least_sure(store: Store, limit: int) -> list[dict[str, Any]]:
    """Recent predictions that nobody has labelled, those with no score first."""
    answers = heapq.nsmallest(
        limit, _unlabelled_answers(store), key=lambda pair: pair[1].confidence or 0
    )
    return [
        {
            "id": answer_id,
            "text": answer.text,
            "label": answer.best,
            "confidence": answer.confidence,
            "time": millisecond_of(answer.rank) / 1000,
        }
        for answer_id, answer in answers
    ]


def top_words(store: Store, label: str | None, count: int) -> dict[str, Any]:
    """Each label's most frequent words, and its most telling against all the other labels."""
    head = store.existing()
    totals, settings = head.state.totals, head.settings
    labels = totals.labels()
    if label is not None and label not in labels:
        raise InvalidInput(f"the model has no label {label!r}; see `status` for those it has")
    alpha = settings.alpha if settings.kind == "classic" else 1.0
    all_words = sum(each.words for each in labels.values())
    layers = KIND_NAMED[settings.kind].layers
    report = {}
    for name in [label] if label else sorted(labels):
        own = labels[name].words
        frequent: set[tuple[int, str]] = set()
        telling: set[tuple[float, str, int, int]] = set()
        for page in store.server.pages(store.keys.words(name)):
            words = [word.decode() for word in page]
            counts = np.array(list(map(int, page.values())))
            rows = [row or b"" for row in store.server.call("HMGET", store.keys.rows, *page)]
            cells = Cells.unpack(rows, layers)
            everywhere = np.bincount(cells.features, cells.values[COUNTS], len(rows))
            others = np.maximum(everywhere - counts, 0).astype(np.int64)
            # Always Laplace-smoothed, or every word seen once would be infinitely telling.
            ratios = np.log((counts + 1) / (own + totals.vocabulary + 1)) - np.log(
                (others + 1) / (all_words - own + totals.vocabulary + 1)
            )
            frequent.update(zip((-counts).tolist(), words, strict=True))
            telling.update(
                zip((-ratios).tolist(), words, counts.tolist(), others.tolist(), strict=True)
            )
            frequent, telling = set(sorted(frequent)[:count]), set(sorted(telling)[:count])
        smoothed_total = own + alpha * totals.vocabulary
        report[name] = {
            "frequent": [
                {"word": word, "count": -minus, "likelihood": (alpha - minus) / smoothed_total}
                for minus, word in sorted(frequent)
            ],
            "telling": [
                {"word": word, "count": here, "other_count": elsewhere, "log_ratio": -minus}
                for minus, word, here, elsewhere in sorted(telling)
            ],
        }
    return report
