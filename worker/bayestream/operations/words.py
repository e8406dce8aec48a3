"""`top`: each label's words, read in pages so that Redis is never held."""

from functools import partial
from typing import NamedTuple

import numpy as np

from bayestream.arrays import FeatureKeys, Floats, Ints
from bayestream.declaring import whole_number
from bayestream.model.labels import EVERY
from bayestream.operations.labels import number_of
from bayestream.results import TellingWord, TopWords
from bayestream.store import word_hashes
from bayestream.store.head import Head
from bayestream.store.store import Store
from bayestream.text.feature_keys import FIELDS, field_keys, word_keys

_MAIL_FIELDS = ("subject",)  # A mail has these with no declaration.


class _Candidate(NamedTuple):
    """They sort with the most telling first."""

    minus_log_ratio: float
    word: str
    field: str
    here: int
    elsewhere: int

    def reported(self) -> TellingWord:
        return {
            "word": self.word,
            "field": self.field or None,
            "count": self.here,
            "other_count": self.elsewhere,
            "log_ratio": -self.minus_log_ratio,
        }


def _counts(store: Store, label: int, keys: FeatureKeys) -> tuple[Ints, Ints]:
    """Of this label and of all the others."""
    head = store.current()
    found = store.find(head, keys)
    labels = head.state.names.current_of(found.cells.labels)
    is_in_total = labels == EVERY if head.settings.multi_label else labels > 0
    here, total = np.zeros((2, len(keys)), np.int64)
    for counts, chosen in ((here, labels == label), (total, is_in_total)):
        np.add.at(counts, found.features[chosen], found.cells.counts[chosen])
    return here, np.maximum(total - here, 0)


def _top_of(store: Store, head: Head, label: int, count: int) -> TopWords:
    totals, settings = head.state.totals, head.settings
    own = totals.labels[label].words
    rest = max(totals.words - own, 0)

    def log_ratios(here: Ints, elsewhere: Ints) -> Floats:
        # Always Laplace-smoothed, or every word seen once would be infinitely telling.
        log_here: Floats = np.log((here + 1) / (own + totals.vocabulary + 1))
        log_elsewhere: Floats = np.log((elsewhere + 1) / (rest + totals.vocabulary + 1))
        return log_here - log_elsewhere

    has_fields = totals.labels[label].features[FIELDS]
    fields = sorted({*settings.fields, *_MAIL_FIELDS}) if has_fields else []
    frequent: set[tuple[int, str]] = set()  # with each count negated, so that the largest is first
    telling: dict[str, _Candidate] = {}
    for page in word_hashes.pages_of(store, head.state.names.names[label]):
        words = list(page)
        frequent.update((-times, word) for word, times in page.items())
        for field in ["", *fields]:
            keys = field_keys(field, words) if field else word_keys(words)
            here, elsewhere = store.retrying(partial(_counts, store, label, keys))
            ratios = log_ratios(here, elsewhere)
            columns = zip(words, ratios.tolist(), here.tolist(), elsewhere.tolist(), strict=True)
            for word, ratio, times, other_times in columns:
                # A field is named where the word tells at least as much there as it does anywhere.
                if times and (word not in telling or -ratio <= telling[word].minus_log_ratio):
                    telling[word] = _Candidate(
                        -ratio, word, field, here=times, elsewhere=other_times
                    )
        frequent = set(sorted(frequent)[:count])
        telling = {each.word: each for each in sorted(telling.values())[:count]}
    alpha = settings.alpha if settings.kind == "classic" else 1.0
    smoothed_total = own + alpha * totals.vocabulary
    return {
        "frequent": [
            {"word": word, "count": -minus, "likelihood": (alpha - minus) / smoothed_total}
            for minus, word in sorted(frequent)
        ],
        "telling": [each.reported() for each in telling.values()],
    }


def top_words(store: Store, label: str | None, count: int) -> dict[str, TopWords]:
    """Each label's most frequent words, and its most telling against all the other labels."""
    head = store.existing()
    count = whole_number("count", count, 1)
    state = head.state
    labels = list(state.totals.labels) if label is None else [number_of(head, label, in_use=True)]
    named = sorted((state.names.names[number], number) for number in labels)
    return {name: _top_of(store, head, number, count) for name, number in named}
