"""A helpdesk vendor's customers, each with a model of some banking77 intents, and traffic."""

import random
from collections import defaultdict
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from bayestream import open_model
from tests.support.data import rows

SORTS = 100  # of customer. Any further ones are copies, since learning them all takes long.
FEWEST, MOST = 20, 2000  # examples


class Sort(NamedTuple):
    examples: list[tuple[str, str]]
    unseen: list[tuple[str, str]]


def name_of(number):
    return f"shop-{number}"


def _by_label(part):
    grouped = defaultdict(list)
    for row in rows("banking77", part):
        grouped[row[1]].append(row)
    return grouped


@cache
def sorts():
    """Their sizes are spread evenly on a log scale, and the larger ones have more labels."""
    chance, train, test = random.Random(1), _by_label("train"), _by_label("test")
    found = []
    for place in chance.sample(range(SORTS), SORTS):
        share = place / (SORTS - 1)
        labels = chance.sample(sorted(train), 4 + round(20 * share))
        pool = [row for label in labels for row in train[label]]
        examples = chance.sample(pool, round(FEWEST * (MOST / FEWEST) ** share))
        found.append(Sort(examples, [row for label in labels for row in test[label]]))
    return found


def learn_each_sort(url):
    for number, sort in enumerate(sorts()):
        with open_model(name_of(number), url=url) as model:
            model.create(kind="boosted")
            model.learn_many(sort.examples)


def copy_up_to(client, models):
    """Each copy has keys of its own, so a worker shares nothing between them."""
    keys = [key.decode() for key in client.scan_iter("bayestream:{*", 1000)]
    for key in keys:
        name = key[key.index("{") + 1 : key.index("}")]
        pipeline = client.pipeline(transaction=False)
        for number in range(int(name.removeprefix("shop-")) + SORTS, models, SORTS):
            pipeline.copy(key, key.replace(name, name_of(number), 1))
        pipeline.execute()


class Traffic:
    """The nth busiest customer sends 1/n as much as the first. One message in ten is a label."""

    def __init__(self, models):
        self._chance = random.Random(2)
        self._models = models
        self._weights = list(accumulate(1 / rank for rank in range(1, models + 1)))

    def question(self, number):
        return {"text": self._chance.choice(sorts()[number % SORTS].unseen)[0]}

    def message(self, number):
        text, label = self._chance.choice(sorts()[number % SORTS].unseen)
        return {"text": text, "label": label} if self._chance.random() < 0.1 else {"text": text}

    def take(self, count):
        """Pairs of a customer's number and a message."""
        numbers = self._chance.choices(range(self._models), cum_weights=self._weights, k=count)
        return [(number, self.message(number)) for number in numbers]
