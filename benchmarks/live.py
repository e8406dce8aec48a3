"""The loop that users run: messages in order, labels that come late, and often only corrections."""

import random
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from itertools import accumulate, product
from statistics import fmean
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from bayestream import open_model
from benchmarks.harness import arguments, publish
from benchmarks.live_peers import PEERS
from tests.support import replay
from tests.support.data import JIRA, ROOT, jira_rows, tagged_rows
from tests.support.replay import FULL, Desk, accuracy, corrections
from tests.support.servers import RedisServer

PLOT = ROOT / "docs" / "images" / "live.png"
SHORT, TAGS = ("banking77", "ford"), ("nlupp-banking", "goemotions")
OURS, ALL_CAUGHT = "boosted", "all caught"
FEEDBACK = {
    "every label": FULL,
    ALL_CAUGHT: corrections(),
    "70% caught": corrections(0.7),
    "20% caught": corrections(0.2),
}
SEEDED, REPLAYED = 2000, 6000  # of a set with no order
LOOKED_AT_EVERY, RECENT = 50, 500  # messages
SEEDS = range(3)
REORGANISATIONS = {"6 topics, to any team": (6, False), "20 topics, to one team": (20, True)}


class Fall(NamedTuple):
    points: float  # in the first messages after it
    wait: int | None  # in messages, until the warning
    had_false_alarm: bool


def _history(name, seed=0):
    """What is seeded, and what is replayed."""
    if name in JIRA:
        pairs = jira_rows(name)
    elif name in TAGS:
        tagged = tagged_rows(name, "train") + tagged_rows(name, "test")
        pairs = [({"text": text}, tags) for text, tags in tagged]
        random.Random(seed).shuffle(pairs)
    else:
        pairs = replay.short_texts(name, seed)
    seeded = min(len(pairs) // 5, SEEDED)
    return pairs[:seeded], pairs[seeded : seeded + REPLAYED]


@contextmanager
def _desk(who, name, feedback, seeded, labels=(), seed=0):
    with RedisServer("--appendonly", "no") as server, open_model("m", url=server.url) as model:
        if who in PEERS:
            model = PEERS[who](sorted(labels))
        else:
            fields = ["subject"] if name in JIRA else []
            model.create(kind=who, fields=fields, multi_label=name in TAGS)
        (desk := Desk(model, FEEDBACK[feedback], seed)).teach(seeded)
        yield desk


def _later_half(items):
    return items[len(items) // 2 :]


def _with_a_quarter_moved(pairs):
    """In the later half, labels with a quarter of its traffic become the commonest of the rest."""
    counts = Counter(label for _, label in _later_half(pairs))
    moved, room = set(), counts.total() / 4
    for label in random.Random(0).sample(sorted(counts), len(counts)):
        if counts[label] <= room:
            moved.add(label)
            room -= counts[label]
    target = next(label for label, _ in counts.most_common() if label not in moved)
    later = [(each, target if label in moved else label) for each, label in _later_half(pairs)]
    return pairs[: len(pairs) // 2] + later


def _warns_of_a_fall(model):
    return any(each["code"] == "accuracy_fell" for each in model.problems())


def _work_and_watch(desk, pairs):
    """After how many of these messages there was a warning of a fall, each time that there was."""
    warned = []
    for end in range(LOOKED_AT_EVERY, len(pairs) + LOOKED_AT_EVERY, LOOKED_AT_EVERY):
        desk.work(pairs[end - LOOKED_AT_EVERY : end])
        if _warns_of_a_fall(desk.model):
            warned.append(end)
    return warned


def _accuracy_of(who, name, feedback, is_reorganised):
    seeded, later = _history(name)
    later = _with_a_quarter_moved(later) if is_reorganised else later
    with _desk(who, name, feedback, seeded, {label for _, label in seeded + later}) as desk:
        return 100 * accuracy(_later_half(desk.work(later)))


def _confidence_of(kind, name, feedback):
    seeded, later = _history(name)
    with _desk(kind, name, feedback, seeded) as desk:
        outcomes = desk.work(later)
        shares = {
            "accuracy": accuracy(_later_half(outcomes)),
            "confidence": replay.confidence(_later_half(outcomes)),
            "calibration error": replay.calibration_error(_later_half(outcomes)),
            f"right of the last {RECENT}": accuracy(outcomes[-RECENT:]),
            "status": desk.model.status()["quality"]["estimate"]["accuracy"],
        }
    return {column: 100 * share for column, share in shares.items()}


def _target_of(kind, name, feedback):
    seeded, later = _history(name)
    with _desk(kind, name, feedback, seeded) as desk:
        desk.model.configure(target_precision=0.9)
        answered, precision = replay.answered(_later_half(desk.work(later)))
    return {"answered": 100 * answered, "right": precision and 100 * precision}


def _fall_of(name, feedback, seed):
    """After steady traffic, so many messages get a random label that accuracy falls by 15."""
    seeded, later = _history(name, seed)
    chance, labels = random.Random(seed), sorted({label for _, label in seeded})
    steady, last = later[: -2 * RECENT], later[-2 * RECENT :]
    with _desk(OURS, name, feedback, seeded, seed=seed) as desk:
        false_alarms = _work_and_watch(desk, steady)
        before = accuracy(desk.outcomes[-2 * RECENT :])
        share = 0.15 / (before - 1 / len(labels))
        changed = [
            (each, chance.choice(labels) if chance.random() < share else label)
            for each, label in last
        ]
        wait = next(iter(_work_and_watch(desk, changed)), None)
        fall = before - accuracy(desk.outcomes[len(steady) :][:RECENT])
    return Fall(points=100 * fall, wait=wait, had_false_alarm=bool(false_alarms))


def _teams_of(who, reorganisation, seed):
    """By message from the 100th moved one on: whether it had moved, and was answered rightly."""
    pairs = replay.short_texts("banking77", seed)[:10_000]
    before = replay.teams(topic for _, topic in pairs)
    after = replay.reorganised(before, *REORGANISATIONS[reorganisation], seed)
    seeded = [(each, before[topic]) for each, topic in pairs[:5000]]
    later = [(each, after[topic]) for each, topic in pairs[5000:]]
    have_moved = [before[topic] != after[topic] for _, topic in pairs[5000:]]
    with _desk(who, "banking77", ALL_CAUGHT, seeded, set(before.values()), seed) as desk:
        answers = desk.model.predict_many([each for each, _ in later])
        at_first = [one.label == team for one, (_, team) in zip(answers, later, strict=True)]
        are_right = [each.is_right for each in desk.work(later)]
    start = list(accumulate(have_moved)).index(100) + 1
    marks = list(zip(have_moved, at_first, are_right, strict=True))
    return {
        "moved": 100 * fmean(now for moved, _, now in marks[start:] if moved),
        "the rest": 100 * fmean(now for moved, _, now in marks[start:] if not moved),
        "the rest, before": 100 * fmean(then for moved, then, _ in marks[start:] if not moved),
        "curve": [now for moved, _, now in marks if moved],
    }


def _run(measure, *choices):
    """On two cores. By each combination of the choices."""
    cases = list(product(*choices))
    with ProcessPoolExecutor(2, initializer=threadpool_limits, initargs=(1,)) as pool:
        return dict(zip(cases, pool.map(measure, *zip(*cases, strict=True)), strict=True))


def _means(rows):
    rows = list(rows)
    return {key: fmean(row[key] for row in rows) for key in rows[0] if key != "curve"}


def peers(options):
    found = _run(_accuracy_of, options.contenders, (*JIRA, *SHORT), FEEDBACK, (False, True))
    groups = {"Jira": JIRA} | {name: [name] for name in SHORT}
    return {
        f"{group}, {feedback}": {
            f"{who}{', reorganised' if is_reorganised else ''}": fmean(
                found[who, name, feedback, is_reorganised] for name in names
            )
            for is_reorganised, who in product((False, True), options.contenders)
        }
        for (group, names), feedback in product(groups.items(), FEEDBACK)
    }


def confidence(_):
    found = _run(_confidence_of, [OURS], (*JIRA, *SHORT), FEEDBACK)
    of_jira = {
        f"Jira, {feedback}": _means(found[OURS, name, feedback] for name in JIRA)
        for feedback in FEEDBACK
    }
    return of_jira | {f"{name}, {feedback}": row for (_, name, feedback), row in found.items()}


def other_kinds(_):
    some = [name for name in FEEDBACK if name != "70% caught"]
    found = _run(_confidence_of, ["semantic"], SHORT, some)
    found |= _run(_confidence_of, [OURS], TAGS, some)
    return {", ".join(case): row for case, row in found.items()}


def target(_):
    found = _run(_target_of, [OURS], (*SHORT, "evg"), FEEDBACK)
    found |= _run(_target_of, ["semantic"], SHORT, list(FEEDBACK)[:2])
    return {", ".join(case): row for case, row in found.items()}


def falls(_):
    found, table = _run(_fall_of, SHORT, FEEDBACK, SEEDS), {}
    for name, feedback in product(SHORT, FEEDBACK):
        runs = [found[name, feedback, seed] for seed in SEEDS]
        waits = [run.wait for run in runs if run.wait]
        table[f"{name}, {feedback}"] = {
            "runs with a false alarm": sum(run.had_false_alarm for run in runs),
            "fall": fmean(run.points for run in runs),
            "runs warned": len(waits),
            "messages, on average": fmean(waits) if waits else None,
            "at most": max(waits, default=None),
        }
    return table


def _plot(found):
    from matplotlib.figure import Figure

    figure, step = Figure((9, 3.4), layout="constrained"), 50
    panels = figure.subplots(1, 2, sharey=True)
    for axes, reorganisation in zip(panels, REORGANISATIONS, strict=True):
        for who, style in zip((OURS, *PEERS), ("-", "--", "-.", ":"), strict=True):
            curves = [found[who, reorganisation, seed]["curve"] for seed in SEEDS]
            ends = range(step, min(map(len, curves)) + 1, step)
            shares = [fmean(fmean(each[end - step : end]) for each in curves) for end in ends]
            axes.plot(ends, [100 * share for share in shares], style, label=who)
        axes.set(title=reorganisation, xlabel="moved messages so far")
        axes.grid(alpha=0.3)
    panels[0].set_ylabel(f"right of the last {step} moved, %")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    figure.savefig(PLOT, dpi=100)


def teams(options):
    found = _run(_teams_of, options.contenders, REORGANISATIONS, SEEDS)
    if options.contenders == [OURS, *PEERS]:
        _plot(found)
    return {
        f"{reorganisation}, {who}": _means(found[who, reorganisation, seed] for seed in SEEDS)
        for reorganisation, who in product(REORGANISATIONS, options.contenders)
    }


PARTS = {
    each.__name__.replace("_", "-"): each
    for each in (peers, confidence, other_kinds, target, falls, teams)
}


def main():
    options, tables = arguments(__doc__, parts=list(PARTS), contenders=[OURS, *PEERS]), {}
    for part in options.parts:
        print(part, file=sys.stderr)
        tables[part] = PARTS[part](options)
    publish(tables, options.json)


if __name__ == "__main__":
    main()
