"""Do a model's totals, vocabulary, cells, word hashes and examples agree?"""

import numpy as np

from bayestream.arrays import firsts
from bayestream.engine.snapshot import read_kind_blobs
from bayestream.errors import Damaged
from bayestream.jobs.mirror import mirrored
from bayestream.model.counts.cells import Cells
from bayestream.model.labels import EVERY, NO_LABEL, LabelTotals
from bayestream.store import codec
from bayestream.store.copies.local import LocalCopy
from bayestream.store.head import Backlog, Head
from bayestream.store.redis.examples import index_matches
from bayestream.store.redis.store import RedisStore
from bayestream.text.feature_keys import VIEWS, are_words, views_of, word_keys

_UNINDEXED = "the kept examples do not match their index or their count"


def _flaws_of_counts(copy: LocalCopy, head: Head) -> list[str]:
    state, totals = head.state, head.state.totals
    by_view = np.zeros((state.names.last + 2, 8), np.int64)
    word_cells = []
    negatives = 0
    for cells in copy.all_cells(head):
        negatives += int((cells.counts < 0).sum())
        np.add.at(by_view, (cells.labels, views_of(cells.keys)), cells.counts)
        word_cells.append(cells[are_words(cells.keys) & (cells.counts > 0)])
    words = Cells.join(word_cells)

    found = []
    if negatives:
        found.append(f"{negatives} counts are negative")
    if (vocabulary := int(firsts(words.keys).sum())) != totals.vocabulary:
        found.append(
            f"the vocabulary is given as {totals.vocabulary:,}, but it has {vocabulary:,} words"
        )
    if sum(totals.asked.values()) != (totals.every.documents if totals.every else 0):
        found.append("the examples that were asked about each label do not add up")
    words = words[words.labels.argsort(kind="stable")]
    hashes = copy.words_by_label()
    for label, name in {EVERY: "(all)", **state.names.names}.items():
        own = words[slice(*words.labels.searchsorted([label, label + 1]))]
        stated = totals.rows().get(label) or LabelTotals()
        held = [int(own.counts.sum()), *by_view[label, :VIEWS].tolist()]
        if held != [stated.words, *stated.features]:
            found.append(
                f"label {name!r}: its words and features are given as "
                f"{[stated.words, *stated.features]}, but the cells hold {held}"
            )
        if label == EVERY:
            continue
        listed = hashes.pop(name, {})
        keys = word_keys([word.decode(errors="replace") for word in listed]).tolist()
        counts = dict(zip(own.keys.tolist(), (b"%d" % n for n in own.counts.tolist()), strict=True))
        if dict(zip(keys, listed.values(), strict=True)) != counts:
            found.append(f"the hash words:{name} differs from the cells")
    return found + [f"the hash words:{name} is of no label" for name in hashes if hashes[name]]


def flaws_of(copy: LocalCopy) -> list[str]:
    try:
        head = copy.complete_words()
        state = head.state
        found = _flaws_of_counts(copy, head)
        labels = [codec.decode_example(data).label for _, data in copy.examples.pairs()]
        for _, data in copy.answers.pairs():
            codec.decode_answer(data)
        backlog = Backlog()
        for _, data in copy.pairs(copy.keys.backlog):
            backlog.add(codec.decode_backlog_row(data), 1)
        if backlog != state.backlog:
            found.append("the backlog does not match its count")
        copy.cache.blobs(state, state.blobs)
        blobs = read_kind_blobs(copy, head)
        found += head.settings.kind_type.faults(blobs, state.totals)
    except Damaged as damage:
        return [damage.how]
    except codec.MALFORMED:
        return ["its counts cannot be read"]
    forgotten = labels.count(NO_LABEL)
    if forgotten != state.forgotten or len(labels) - forgotten != state.examples:
        found.append(_UNINDEXED)
    return found


def check(store: RedisStore) -> list[str]:
    with mirrored(store, "check") as mirror:
        found = flaws_of(mirror)
    if _UNINDEXED not in found and not store.retrying(lambda: index_matches(store)):
        found.append(_UNINDEXED)
    return found
