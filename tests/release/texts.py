"""Made-up, model-labelled support tickets. The fixtures were recorded with exactly these."""

import csv
import random

_TOPICS = {
    "billing": "invoice refund charged card twice payment receipt price 12.50 Überweisung 💳",
    "technical": "app crashes login error screen update password slow can't 错误 🐛",
    "livraison é": "parcel late courier address tracking box missing door Straße café 📦",
}
_COMMON = "the my is and please Help today again order ! ? ★ 👍🏽"
LABELS = list(_TOPICS)

PROBES = [
    "my card was charged twice, please refund!",
    "The APP crashes at login and the parcel is late",
    "Überweisung ★ 💳 错误 café STRASSE 👍🏽",
    "Help help order order today?",
    "★",
    "zzqx",
]


def tickets(count, seed):
    """(text, label) pairs whose topics overlap, so that boosted makes mistakes."""
    draw = random.Random(seed).random  # The only method whose numbers Python keeps stable.

    def one_of(choices):
        return choices[int(draw() * len(choices))]

    rows = []
    for _ in range(count):
        label = one_of(LABELS)
        sources = [_TOPICS[label], _TOPICS[label], _TOPICS[one_of(LABELS)], _COMMON, _COMMON]
        rows.append((" ".join(one_of(one_of(sources).split()) for _ in range(6)), label))
    return rows


def write_csv(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *rows])
    return path
