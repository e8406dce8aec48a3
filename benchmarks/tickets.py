"""Real Jira tickets, with their subjects, through the worker and its peer."""

import sys

from benchmarks.harness import contender, medians, released_kinds
from tests.support.data import JIRA, jira_rows

OURS, PEER, RELEASE = "boosted", "vowpal-wabbit", "released-boosted"


def _rates(name):
    """A model for each file learns every other ticket, and then predicts the rest."""
    counts, seconds = {"learn": 0, "predict": 0}, {"learn": 0, "predict": 0}
    for file in JIRA:
        tickets = jira_rows(file)
        steps = {
            "learn": [message | {"label": label} for message, label in tickets[::2]],
            "predict": [message for message, _ in tickets[1::2]],
        }
        labels = sorted({label for _, label in tickets[::2]})
        with contender(name, labels, fields=["subject"]) as runner:
            for step, messages in steps.items():
                counts[step] += len(messages)
                seconds[step] += len(messages) / runner.rate(messages)
    return {step: counts[step] / seconds[step] for step in counts}


def measure(rounds):
    names = [OURS, PEER, *({RELEASE} & {*released_kinds()})]
    runs = []
    for number in range(rounds):
        print(f"round {number + 1}: tickets", file=sys.stderr)
        runs.append({name: _rates(name) for name in names})
    table = {name: medians([run[name] for run in runs]) for name in names}
    for other in names[1:]:
        ratios = [{k: run[OURS][k] / run[other][k] for k in run[OURS]} for run in runs]
        table[f"{OURS} / {other}"] = medians(ratios)
    return {"Jira tickets a second": table}
