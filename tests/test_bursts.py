"""A warning of a burst counts what undoing it takes, and that is nothing good."""

import random
import shlex
from datetime import UTC, datetime

import pytest

from bayestream import InvalidInput, Stale
from tests.support.models import drain, now
from tests.support.streams import word_counts, xadd

WORDS = {
    "billing": "invoice refund charge card fee",
    "shipping": "parcel courier late box tracking",
    "technical": "crash login error update screen",
}
LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)


def tickets(labels, prefix, seed=0, given=None, by="desk"):
    chance = random.Random(f"{seed}{prefix}")
    return [
        {
            "id": f"{prefix}{n}",
            "text": f"my {' '.join(chance.sample(WORDS[label].split(), 3))} {prefix}{n}",
            "label": given or label,
            "by": by,
        }
        for n, label in enumerate(labels)
    ]


def mixed(count, seed=0, labels=tuple(WORDS)):
    return random.Random(seed).choices(labels, k=count)


def wrong(count=40, seed=0, prefix="bad", **options):
    return tickets(
        mixed(count, seed, ["shipping", "technical"]), prefix, seed, "billing", **options
    )


def ids(rows):
    return {each["id"] for each in rows}


@pytest.fixture
def flooded(models):
    model = models()
    model.learn_many(tickets(mixed(100), "good") + wrong())
    return model


def bursts(model):
    return model.status()["bursts"]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("way", ["one by one", "at once", "stream"])
def test_one_count_everywhere_and_nothing_good(model, server, client, cli, way, seed):
    good = tickets([*mixed(97, seed), *["billing"] * 3], "good", seed)
    later = tickets(["shipping", "technical", *mixed(60, seed)], "later", seed)
    rows = good + (bad := wrong(seed=seed)) + later
    if way == "stream":
        xadd(client, rows)
        drain(server.url)
    for some in {"one by one": [[row] for row in rows], "at once": [rows], "stream": []}[way]:
        model.learn_many(some)

    (burst,) = bursts(model)
    plan = model.undo(burst=burst["id"], dry_run=True)
    assert burst["labels"] == plan["labels"] == len(plan["changes"]) == 40
    assert ids(plan["changes"]) == ids(bad)
    assert {each["by"] for each in plan["changes"]} == {"desk"}
    assert "undid 40 labels" in cli(*shlex.split(burst["undo"])[1:], "--yes").stdout
    assert ids(model.examples()) == ids(good + later)
    assert not bursts(model)


def test_a_right_label_long_after_a_burst_is_not_part_of_it(models):
    model, start = models(), round(now().timestamp() * 1000) - 3_600_000
    rows = tickets(mixed(100), "good") + wrong()
    model.learn_many([row | {"at": start + 1000 * n} for n, row in enumerate(rows)])
    model.learn_many(tickets(["billing"] * 3, "later"))
    assert [each["labels"] for each in bursts(model)] == [40]


def test_a_burst_by_many_senders_is_one_warning(models):
    (model := models()).learn_many(tickets(mixed(100), "good"))
    model.learn_many([row | {"by": f"agent{n % 8}"} for n, row in enumerate(wrong())])
    assert [(each["by"], each["labels"]) for each in bursts(model)] == [(None, 40)]


def test_other_senders_labels_amid_a_burst_stay(models):
    (model := models()).learn_many(tickets(mixed(400), "good"))
    pairs = zip(bad := wrong(by="macro"), tickets(mixed(40), "amid"), strict=True)
    model.learn_many([row for pair in pairs for row in pair])
    (burst,) = bursts(model)
    assert ids(model.undo(burst=burst["id"])["changes"]) == ids(bad)
    assert not bursts(model)


@pytest.mark.parametrize("share", [4, 12])
def test_wrong_relabels_to_the_largest_label(model, client, share):
    rows = tickets(mixed(300, 0, ["billing"] * share + ["shipping", "technical"]), "good")
    model.learn_many(rows)
    before = word_counts(client)
    for row in [row for row in rows if row["label"] != "billing"][:30]:
        model.label(row["id"], "billing", by="macro")
    (burst,) = bursts(model)
    assert (burst["label"], burst["by"], burst["labels"]) == ("billing", "macro", 30)
    model.undo(burst=burst["id"])
    assert word_counts(client) == before


@pytest.mark.parametrize("mender", ["desk", "ana"])
def test_mending_by_hand_lowers_the_count_and_is_no_burst(flooded, mender):
    for done, (row, label) in enumerate(
        zip(wrong(), mixed(40, 0, ["shipping", "technical"]), strict=True), 1
    ):
        flooded.label(row["id"], label, by=mender)
        assert [each["labels"] for each in bursts(flooded)] == [40 - done] * (done <= 35)


def test_clearing_up_scattered_mistakes_is_no_burst(models):
    rows = tickets(mixed(600), "t")
    (model := models()).learn_many(
        [row | {"label": mixed(1, n)[0]} if n % 6 == 0 else row for n, row in enumerate(rows)]
    )
    for row in rows[::6]:
        model.label(row["id"], row["label"], by="ana")
    assert not bursts(model)


def test_the_count_follows_every_way_of_taking_labels_back(flooded):
    flooded.forget("bad0")
    flooded.erase(["bad1"])
    flooded.undo(by="desk", ids=["bad2", "bad3"])
    flooded.label("bad4", "billing", by="ana")
    flooded.rebuild()
    (burst,) = bursts(flooded)
    assert burst["labels"] == flooded.undo(burst=burst["id"], dry_run=True)["labels"] == 35
    flooded.undo(LONG_AGO, containing="bad")
    assert not bursts(flooded)


def test_a_real_outage_is_dismissed_and_stays_so(flooded, cli):
    (burst,) = bursts(flooded)
    assert f"bayestream dismiss {burst['id']}" in cli("status").stdout
    assert "no burst" in cli("dismiss", 99, code=2).stderr
    cli("dismiss", burst["id"])
    flooded.learn_many(wrong(prefix="more"))
    assert not bursts(flooded)
    assert flooded.summary()["documents"] == 180


def test_narrowing_the_time_and_leaving_rows_out(models, cli):
    (model := models()).learn_many(tickets(mixed(100), "good") + wrong()[:10])
    middle = now()
    model.learn_many(wrong()[10:])
    flags = ["--burst", bursts(model)[0]["id"], "--since", middle.isoformat(), "--without", "bad39"]
    lines = cli("undo", *flags, "--dry-run").stdout.splitlines()
    assert [line.split("\t")[:3:2] for line in lines[:-1]] == [
        [f"bad{n}", "desk"] for n in range(10, 39)
    ]
    cli("undo", *flags, input="y\n")
    assert ids(model.examples(containing="bad")) == {"bad39", *(f"bad{n}" for n in range(10))}
    with pytest.raises(InvalidInput, match="cannot be left out"):
        model.undo(by="desk", without=["mistyped"])


def test_an_undo_takes_what_its_preview_showed_or_nothing(flooded):
    plan = flooded.undo(by="desk", containing="bad", dry_run=True)
    pinned = {"until": datetime.fromisoformat(plan["until"]), "version": plan["version"]}
    now()
    flooded.learn(id="new", text="bad luck", label="billing", by="desk")
    late = {"id": "late", "text": "bad old", "label": "billing", "by": "desk", "at": LONG_AGO}
    flooded.learn_many([late])
    with pytest.raises(Stale):
        flooded.undo(by="desk", containing="bad", **pinned)
    flooded.forget("late")
    assert flooded.undo(by="desk", containing="bad", **pinned) == plan | {"dry_run": False}


def test_an_unknown_sender_is_an_error_but_a_second_run_is_not(flooded, cli):
    assert "nearest sender is 'desk'" in cli("undo", "--by", "Desk", "--yes", code=2).stderr
    for count in (140, 0):
        assert cli.json("undo", "--by", "desk", "--yes")["labels"] == count


@pytest.mark.parametrize("part", [slice(20), slice(40, 60)])
def test_undoing_a_part_leaves_the_warning_for_the_rest(models, part):
    (model := models()).learn_many(tickets(mixed(100), "good") + (bad := wrong(60)))
    (burst,) = bursts(model)
    model.undo(burst=burst["id"], ids=ids(bad[part]))
    assert [each["labels"] for each in bursts(model)] == [40]
    model.undo(burst=burst["id"], without=ids(bad[20:30]))
    assert not bursts(model)


@pytest.mark.parametrize("are_relabels", [True, False])
def test_a_burst_loses_the_labels_that_a_merge_makes_right(models, are_relabels):
    (model := models()).learn_many(tickets(mixed(300), "good"))
    rows = tickets(["shipping", "technical"] * 20, "bad")
    if are_relabels:
        model.learn_many(rows)
    else:
        model.predict_many([{"id": row["id"], "text": row["text"]} for row in rows])
    model.learn_many([row | {"label": "billing", "by": "macro"} for row in rows])
    model.merge_labels(["billing", "shipping"], into="orders")
    (burst,) = bursts(model)
    assert (burst["label"], burst["labels"]) == ("orders", 20)
    assert ids(model.undo(burst=burst["id"], dry_run=True)["changes"]) == ids(rows[1::2])
    model.merge_labels(["technical"], into="orders")
    assert not bursts(model)
