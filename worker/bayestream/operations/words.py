"""`top`: each label's words, read in pages so that Redis is never held."""

from functools import partial

import numpy as np

from bayestream.arrays import FeatureKeys, Floats, Ints
from bayestream.model.labels import EVERY
from bayestream.model.settings import whole_number
from bayestream.operations.labels import number_of
from bayestream.results import TellingWord, TopWords
from bayestream.store import word_hashes
from bayestream.store.head import Head
from bayestream.store.store import Store
from bayestream.text.feature_keys import FIELDS, field_keys, word_keys

_MAIL_FIELDS = ("subject",)  # A mail has these with no declaration.


def _counts(store: Store, label: int, keys: FeatureKeys) -> tuple[Ints, Ints]:
    """Of this label and of all the others."""
    found, counts = store.find(head := store.current(), keys), np.zeros((2, len(keys)), np.int64)
    labels = head.state.names.current_of(found.cells.labels)
    is_in_total = labels == EVERY if head.settings.multi_label else labels > 0
    for row, chosen in zip(counts, (labels == label, is_in_total), strict=True):
        np.add.at(row, found.features, found.cells.counts * chosen)
    return counts[0], np.maximum(counts[1] - counts[0], 0)


def _top_of(store: Store, head: Head, label: int, count: int) -> TopWords:
    totals, settings = head.state.totals, head.settings
    own = totals.labels[label].words
    rest = max(totals.words - own, 0)

    def log_ratios(here: Ints, elsewhere: Ints) -> Floats:
        # Always Laplace-smoothed, or every word seen once would be infinitely telling.
        ratios: Floats = np.log((here + 1) / (own + totals.vocabulary + 1)) - np.log(
            (elsewhere + 1) / (rest + totals.vocabulary + 1)
        )
        return ratios

    has_fields = totals.labels[label].features[FIELDS]
    fields = sorted({*settings.fields, *_MAIL_FIELDS}) if has_fields else []
    frequent: set[tuple[int, str]] = set()
    telling: dict[str, tuple[float, str, str, int, int]] = {}
    for page in word_hashes.pages_of(store, head.state.names.names[label]):
        words = list(page)
        frequent.update((-times, word) for word, times in page.items())
        for field in ["", *fields]:
            keys = field_keys(field, words) if field else word_keys(words)
            here, elsewhere = store.retrying(partial(_counts, store, label, keys))
            columns = ((-log_ratios(here, elsewhere)).tolist(), here.tolist(), elsewhere.tolist())
            for word, minus, *both in zip(words, *columns, strict=True):
                # A field is named where the word tells at least as much there as it does anywhere.
                if both[0] and minus <= telling.get(word, (np.inf,))[0]:
                    telling[word] = (minus, word, field, both[0], both[1])
        frequent = set(sorted(frequent)[:count])
        telling = {each[1]: each for each in sorted(telling.values())[:count]}
    alpha = settings.alpha if settings.kind == "classic" else 1.0
    smoothed_total = own + alpha * totals.vocabulary
    told: list[TellingWord] = [
        {
            "word": word,
            "field": field or None,
            "count": here,
            "other_count": others,
            "log_ratio": -minus,
        }
        for minus, word, field, here, others in telling.values()
    ]
    return {
        "frequent": [
            {"word": word, "count": -minus, "likelihood": (alpha - minus) / smoothed_total}
            for minus, word in sorted(frequent)
        ],
        "telling": told,
    }


def top_words(store: Store, label: str | None, count: int) -> dict[str, TopWords]:
    """Each label's most frequent words, and its most telling against all the other labels."""
    head, count = store.existing(), whole_number("count", count, 1)
    state = head.state
    labels = list(state.totals.labels) if label is None else [number_of(head, label, in_use=True)]
    named = sorted((state.names.names[number], number) for number in labels)
    return {name: _top_of(store, head, number, count) for name, number in named}
