"""A desk at work: messages are answered in order, and some get their label later.

It uses only the public API. Tests and `make live` share it.
"""

import random
from collections import defaultdict
from dataclasses import dataclass, field
from statistics import fmean

from tests.support.data import rows

AT_A_TIME = 10  # messages
LABELS_A_TEAM = 10
MOST_LIKELY = 12  # labels, which are enough to tell how sure the model is of a set


@dataclass(frozen=True)
class Feedback:
    """Which messages get a label. One that the model declined always does."""

    of_wrong: float = 1.0  # the share of the wrong answers
    of_right: float = 1.0
    delay: int = 50  # messages, on average
    has_ids: bool = True  # Without, the model keeps no answer, and knows a label only by its text.
    below: float = 1.0  # the confidence from which nobody looks at an answer


FULL = Feedback()


def corrections(caught=1.0, delay=FULL.delay):
    return Feedback(of_wrong=caught, of_right=0.0, delay=delay)


@dataclass(frozen=True)
class Outcome:
    is_answered: bool
    is_right: bool  # its best label, even if it declined
    confidence: float


def _outcome(answer, label):
    if isinstance(label, list):
        shares = answer.probabilities.items()
        confidence = 1.0
        for name, share in shares:
            confidence *= share if name in answer.labels else 1 - share
        return Outcome(bool(shares), set(answer.labels) == set(label), confidence * bool(shares))
    best = next(iter(answer.probabilities), None)
    return Outcome(answer.label is not None, best == label, answer.confidence or 0.0)


def outcomes_of(model, pairs):
    """The model keeps none of these messages."""
    answers = model.predict_many([message for message, _ in pairs], top=MOST_LIKELY)
    return [_outcome(answer, label) for answer, (_, label) in zip(answers, pairs, strict=True)]


@dataclass
class Desk:
    """Its messages are (message, label) pairs, where a message is a dictionary."""

    model: object
    feedback: Feedback = FULL
    seed: int = 0
    outcomes: list = field(default_factory=list)

    def __post_init__(self):
        self._chance = random.Random(self.seed)
        self._due = defaultdict(list)  # by step

    def teach(self, pairs):
        self.model.learn_many([message | _labelled(label) for message, label in pairs])

    def work(self, pairs):
        """Returns the outcomes of these messages."""
        first = len(self.outcomes)
        for start in range(0, len(pairs), AT_A_TIME):
            self._step(pairs[start : start + AT_A_TIME])
        return self.outcomes[first:]

    def _step(self, pairs):
        first, feedback = len(self.outcomes), self.feedback
        step = -(-first // AT_A_TIME)
        messages = [
            message | {"id": f"m{number}"} if feedback.has_ids else message
            for number, (message, _) in enumerate(pairs, first)
        ]
        answers = self.model.predict_many(messages, top=MOST_LIKELY)
        for message, (_, label), answer in zip(messages, pairs, answers, strict=True):
            self.outcomes.append(outcome := _outcome(answer, label))
            share = feedback.of_right if outcome.is_right else feedback.of_wrong
            luck, delay = self._chance.random(), self._chance.expovariate(1) * feedback.delay
            is_noticed = luck < share and outcome.confidence <= feedback.below
            if is_noticed or not outcome.is_answered:
                self._due[step + round(delay / AT_A_TIME)].append(message | _labelled(label))
        if due := self._due.pop(step, None):
            self.model.learn_many(due, by="desk")


def _labelled(label):
    return {"labels" if isinstance(label, list) else "label": label}


def accuracy(outcomes):
    return fmean(each.is_right for each in outcomes)


def confidence(outcomes):
    return fmean(each.confidence for each in outcomes)


def calibration_error(outcomes):
    """The expected gap between confidence and accuracy, in ten bins of equal width."""
    bins = defaultdict(list)
    for each in outcomes:
        bins[min(int(10 * each.confidence), 9)].append(each)
    gaps = (len(some) * abs(confidence(some) - accuracy(some)) for some in bins.values())
    return sum(gaps) / len(outcomes)


def answered(outcomes):
    """The share of the messages that were answered, and the share of those that were right."""
    given = [each for each in outcomes if each.is_answered]
    return len(given) / len(outcomes), accuracy(given) if given else None


def short_texts(name, seed=0):
    """A set's training and test rows, mixed."""
    pairs = [({"text": text}, label) for text, label in rows(name, "train") + rows(name, "test")]
    return random.Random(seed).sample(pairs, len(pairs))


def teams(topics):
    """By topic: its team. The sorted topics go ten to a team."""
    return {topic: f"team {n // LABELS_A_TEAM}" for n, topic in enumerate(sorted(set(topics)))}


def reorganised(before, moved, to_one_team, seed=0):
    """The teams, after so many topics have gone to other teams."""
    chance, names = random.Random(seed), sorted(set(before.values()))
    target = chance.choice(names) if to_one_team else None
    topics = chance.sample([topic for topic, team in before.items() if team != target], moved)
    return before | {
        topic: target or chance.choice([team for team in names if team != before[topic]])
        for topic in topics
    }
