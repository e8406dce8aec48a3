"""`suspects`: examples whose label is probably wrong, each judged by a model that never saw it.

Taking one example out of the live model is not enough, since others' corrections remember it.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayestream.arrays import sigmoid, softmax
from bayestream.declaring import whole_number
from bayestream.engine.history import in_force
from bayestream.engine.scorer import Scorer
from bayestream.jobs.outdated import in_bursts, outdated_among
from bayestream.operations.examples import content, latest_examples, require_texts, text_parts
from bayestream.operations.seed import Progress
from bayestream.operations.trials import FOLDS, folds_of, scored, trained
from bayestream.results import Suspects
from bayestream.store.head import Head, State
from bayestream.store.kept_message import KeptMessage
from bayestream.store.records import Example
from bayestream.store.redis.store import RedisStore
from bayestream.text.documents import Labelled
from bayestream.text.tags import Named, Tags, names_in, reported

_MOST_JUDGED = 100_000
# A label is probably wrong if the suggestion is so many times likelier. Wrong labels make a model
# less sure, and with few labels all that doubt goes to one, so less is asked then.
_TIMES_FOR_EACH_RIVAL = 4
_MOST_TIMES = 20
_LEAST_CONFIDENCE = 0.3
_MOST_NAMED = 10


class Dispute(NamedTuple):
    of_given: float  # the probability of the label that it has
    suggested: Named
    confidence: float
    change: float = 0  # how clearly a lasting change has made it wrong

    @property
    def rank(self) -> tuple[float, float]:
        return -self.change, self.of_given

    def is_probably_wrong(self, labels: int) -> bool:
        times = min(_TIMES_FOR_EACH_RIVAL * (labels - 1), _MOST_TIMES)
        return self.confidence >= max(times * self.of_given, _LEAST_CONFIDENCE)


def _disputes(rows: Sequence[Labelled], scorer: Scorer) -> Iterator[Dispute | None]:
    """None where the model agrees with the label, or has nothing to go by."""
    scores = scorer.scores()
    slots = {name: slot for slot, name in enumerate(scorer.names)}
    probabilities = softmax(scores.log)
    given = np.array([slots.get(str(row.label), -1) for row in rows])
    columns = np.arange(len(rows))
    best, confidence = probabilities.argmax(axis=0), probabilities.max(axis=0)
    # A label with no other example may be a typo, or just rare. It gets all that the best lacks.
    is_known = (given >= 0) & np.isfinite(scores.log[given, columns])
    of_given = np.where(is_known, probabilities[given, columns], 1 - confidence)
    is_disputed = (confidence > of_given) & scores.has_known_word
    for n in range(len(rows)):
        if is_disputed[n]:
            suggested = scorer.names[best[n]]
            yield Dispute(float(of_given[n]), suggested, confidence=float(confidence[n]))
        else:
            yield None


def _disputes_of_sets(rows: Sequence[Labelled], scorer: Scorer) -> Iterator[Dispute | None]:
    """By the one label that is likeliest to be wrong, or to be missing."""
    scores = scorer.scores()
    names = np.array(scorer.names, object)
    # A slip leaves out this very label, but adds any one of them, so a given label is trusted more.
    trust = np.log(max(len(names) - 1, 1))
    for row, log, is_known in zip(rows, scores.log.T, scores.has_known_word, strict=True):
        given = set(names_in(row.label))
        of_given = sigmoid(np.where([name in given for name in names], log + trust, -log))
        of_given[np.isinf(log)] = 1  # It has no other example to go by.
        disputed = set(names[of_given < 0.5])
        if disputed and is_known:
            least = float(of_given.min())
            yield Dispute(of_given=least, suggested=Tags(given ^ disputed), confidence=1 - least)
        else:
            yield None


def _difference(label: Named, other: Named) -> Named:
    return label if isinstance(label, str) else Tags({*label} - {*other})


def _cross_validated(
    head: Head, rows: Sequence[Labelled], doubted: set[int], progress: Progress
) -> dict[int, Dispute]:
    """By place, for the rows whose label the other folds dispute. The `doubted` teach nothing."""
    unheard = {id(rows[place]) for place in doubted}
    settings = replace(head.settings, window=0)
    like: State | None = head.state
    if settings.kind_type.words_only:  # It is sure of everything.
        settings = replace(settings, kind="boosted")
        like = None
    disputes_of = _disputes_of_sets if settings.multi_label else _disputes
    disputed: dict[int, Dispute] = {}
    for done, (others, places) in enumerate(folds_of(rows), 1):
        heard = [row for row in others if id(row) not in unheard]
        if len({row.label for row in heard}) < 2:  # Then nothing could be judged.
            heard = others
        judge = trained(settings, heard, like, head.state.names)
        pieces = scored(judge, map(rows.__getitem__, places))
        disputes = (each for some, (scorer,) in pieces for each in disputes_of(some, scorer))
        disputed |= {place: each for place, each in zip(places, disputes, strict=True) if each}
        if progress:
            progress(done, FOLDS)
    return disputed


def _judged(
    head: Head, examples: Sequence[Example], rows: Sequence[Labelled], progress: Progress
) -> dict[int, Dispute]:
    """After a lasting change, the old examples are wrong, and not the corrections."""
    doubted = in_bursts(head, examples)
    disputed = _cross_validated(head, rows, doubted, progress)
    outdated = outdated_among(head, examples, rows, doubted)
    for witness in {place for each in outdated.values() for place in each.witnesses} - doubted:
        disputed.pop(witness, None)
    for place, each in outdated.items():
        suggested = head.state.names.name_of(each.label) or ""
        disputed[place] = Dispute(0, suggested, each.confidence, change=each.strength)
    return disputed


def suspects(store: RedisStore, limit: int, progress: Progress) -> Suspects:
    limit = whole_number("limit", limit, 0)
    head = require_texts(store.existing(), "judge its examples")
    kept = list(latest_examples(store, _MOST_JUDGED))
    names = store.known().state.names
    rows = [row for _, _, row in kept]
    given = [in_force(example.history, names) for _, example, _ in kept]
    senders = [each.by if each and each.by else None for each in given]
    confirmed = {place for place, each in enumerate(given) if each and each.is_confirmed}
    disputed = _judged(store.known(), [example for _, example, _ in kept], rows, progress)
    ranked = sorted(disputed.keys() - confirmed, key=lambda n: (disputed[n].rank, kept[n][0]))
    labels = len(head.state.totals.rows())
    wrong = [place for place in ranked if disputed[place].is_probably_wrong(labels)]
    by_machines = [place for place in wrong if rows[place].is_by_machine]

    found = Suspects()
    for place in list(dict.fromkeys(by_machines + ranked))[:limit]:
        key, example, row = kept[place]
        found.append(
            {
                **content(key, row.document),
                "label": reported(row.label),
                "by": senders[place],
                "suggested": reported(disputed[place].suggested),
                "confidence": disputed[place].confidence,
                "is_probably_wrong": disputed[place].is_probably_wrong(labels),
                "version": KeptMessage(key, example).version,
                "text_parts": text_parts(row.document.text),
            }
        )
    examples = Counter(senders)
    by_sender = Counter(senders[place] for place in wrong)
    pairs = ((rows[place].label, disputed[place].suggested) for place in wrong)
    by_pair = Counter((_difference(a, b), _difference(b, a)) for a, b in pairs)
    found.judged = len(rows)
    found.probably_wrong = len(wrong)
    found.senders = [
        {"by": by, "suspects": count, "examples": examples[by]}
        for by, count in by_sender.most_common(_MOST_NAMED)
    ]
    found.pairs = [
        {"label": reported(label), "suggested": reported(suggested), "suspects": count}
        for (label, suggested), count in by_pair.most_common(_MOST_NAMED)
    ]
    return found
