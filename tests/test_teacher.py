"""The teacher's own work, with a function in place of an LLM."""

import random
import subprocess
import sys
import threading
import time

import pytest

from bayestream import BayestreamError, InvalidInput, UnknownModel, open_model
from bayestream.quality.teaching import TeacherTimeline
from tests.support.data import rows
from tests.support.labelling import start_backlog
from tests.support.models import documents, drain, expected_words
from tests.support.proxy import LossyProxy
from tests.support.servers import RedisServer, eventually
from tests.support.streams import COMMAND, clean_environment, key, predictions, word_counts, xadd
from tests.support.tagged import PHRASES, USUAL, tickets
from tests.support.teaching import (
    by_word,
    declining,
    from_a_backlog,
    running,
    taught_of,
    wrong_at_random,
)

TEXTS = [f"my {word} number {n}" for n in range(30) for word in ("invoice", "parcel")]
WANTED = {f"m{n}": by_word(text, ()) for n, text in enumerate(TEXTS)}


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr("bayestream.teacher.pacing._FIRST_WAIT", 0.001)
    monkeypatch.setattr("bayestream.teacher.loop._POLL_SECONDS", 0.005)


class Counting(list):
    def __call__(self, text, labels):
        self.append(text)
        return by_word(text, labels)


def test_declined_messages_are_taught_and_out_keeps_one_answer_each(models, server, client, cli):
    model = models(labels=["billing", "shipping"], target_precision=0.9, machines=["teacher"])
    xadd(client, [{"id": "a", "text": "my invoice", "meta": "7"}, {"text": "my parcel"}])
    meta = '{"id": "b", "text": "an invoice", "meta": {"n": 12345678901234567890123}}'
    xadd(client, [{"data": meta, "reply_to": "me"}])
    drain(server.url)
    report = model.teacher(function=by_word, drain=True, concurrency=1)
    assert report == {"calls": 3, "labelled": 3, "unanswered": {}, "repeats": 0}
    assert cli.lines("tail", "--taught", "--from-start", "--timeout", 0) == [
        {"id": "a", "label": "billing", "by": "teacher", "meta": "7"},
        {"id": predictions(client)[1]["id"], "label": "shipping", "by": "teacher", "meta": None},
        {
            "id": "b",
            "label": "billing",
            "by": "teacher",
            "meta": pytest.approx({"n": 1.2345679e22}),
        },
    ]
    assert b"12345678901234567890123" in client.xrevrange(key("taught"))[0][1][b"data"]
    assert len(predictions(client)) == 2
    assert documents(model) == {"billing": 2, "shipping": 1}
    assert model.teacher(function=by_word, drain=True)["calls"] == 0


def test_its_share_falls_to_the_random_checks(models, cli):
    model = declining(models, [])
    for start in range(0, 2000, 100):
        words = ("invoice", "parcel")
        some = range(start, start + 100)
        model.predict_many([{"id": n, "text": f"my {words[n % 2]} number {n}"} for n in some])
        model.teacher(function=by_word, drain=True, by="llm")
    status = model.status()
    teacher, shares = (
        status["teacher"],
        [p["sent"] / p["messages"] for p in status["teacher"]["timeline"]],
    )
    assert shares[0] == 1
    assert 0.03 < sum(shares[1:]) / len(shares[1:]) < 0.08
    assert teacher["sent"] == teacher["calls"] == len(taught_of(model)) == 2000 - teacher["saved"]
    assert status["settings"]["machines"] == ("llm",)
    assert status["quality"]["scored"] == 0
    assert f"which saved {teacher['saved']:,} calls" in cli("status").stdout


def test_the_timeline_keeps_every_message_in_few_points():
    chance, teaching, number, sent = random.Random(0), TeacherTimeline(passed=0), 0, 0
    for now in range(3000):
        some = [(number := number + chance.randint(1, 20), chance.random() < 0.8) for _ in range(3)]
        teaching.record(chance.sample(some, 3), now)
        sent += sum(was_sent for _, was_sent in some)
    assert 20 <= len(teaching.points) <= 40
    assert sum(each.messages for each in teaching.points) == number
    assert sum(each.sent for each in teaching.points) == sent


@pytest.mark.parametrize(
    ("said", "result"),
    [
        (" BILLING ", "billing"),
        (["billing"], "billing"),
        (None, "none_fits"),
        ("refunds", "unknown_label"),
        (["billing", "shipping"], "unreadable"),
        ({"label": "billing"}, "unreadable"),
        ("\ud800", "unreadable"),
    ],
    ids=ascii,
)
def test_a_reply_is_a_label_or_nothing(models, said, result):
    model = declining(models, ["hello", "other"])
    model.teacher(function=lambda text, _: said if text == "hello" else None, drain=True)
    assert taught_of(model) == {"m0": result, "m1": "none_fits"}
    assert documents(model) == ({"billing": 1} if result == "billing" else {})


def test_the_same_text_is_asked_once_and_follows_a_correction(models):
    model, asked = declining(models, ["my invoice", "my  invoice\n", "a parcel"] * 3), Counting()
    assert model.teacher(function=asked, drain=True)["repeats"] == 7
    assert asked == ["my invoice", "a parcel"]
    assert len(taught_of(model)) == 9
    assert documents(model) == {"billing": 1, "shipping": 1}

    model.label("m0", "shipping", by="ann")
    model.predict("my invoice", id="again", min_confidence=1)
    model.undo(by="teacher")
    model.predict("a parcel", id="undone")
    model.teacher(function=asked, drain=True)
    assert asked[2:] == ["a parcel"]
    assert (taught_of(model)["again"], taught_of(model)["undone"]) == ("shipping", "shipping")


def test_a_text_with_no_label_is_asked_again_only_with_other_labels(models):
    model, asked = declining(models, ["hello", "hello"]), []
    model.teacher(function=lambda text, labels: asked.append(labels), drain=True)
    model.configure(labels=["billing", "greeting"])
    model.predict("hello", id="later")
    model.teacher(function=lambda text, labels: asked.append(labels), drain=True)
    assert asked == [["billing", "shipping"], ["billing", "greeting"]]
    assert taught_of(model) == dict.fromkeys(["m0", "m1", "later"], "none_fits")


def test_a_person_who_is_quicker_wins_on_taught_too(models):
    model = declining(models, ["my invoice", "an invoice"])
    model.label("m0", "shipping", by="ann")

    def slow(text, labels):
        model.label("m1", "shipping", by="bob")
        return "billing"

    assert model.teacher(function=slow, drain=True)["calls"] == 1
    entries = model.taught(from_start=True, timeout=0)
    assert [(each["label"], each["by"]) for each in entries] == [
        ("shipping", "ann"),
        ("shipping", "bob"),
    ]
    assert model.status()["machines"][0].items() >= {"checked": 1, "accuracy": 0}.items()


def test_a_reply_does_not_land_on_a_newer_text(models):
    model = declining(models, ["my invoice"])

    def slow(text, labels):
        if "invoice" in text:
            model.predict("my parcel", id="m0")
        return by_word(text, labels)

    model.teacher(function=slow, drain=True)
    assert [(e["text"], e["label"]) for e in model.examples()] == [("my parcel", "shipping")]
    assert taught_of(model) == {"m0": "shipping"}


def test_erase_keeps_a_message_from_the_teacher_and_leaves_no_trace(models, client):
    model, asked = declining(models, []), []
    for name in ("done", "during", "waiting", "kept"):
        model.predict_many([{"id": f"id-{name}", "text": f"{name} invoice", "meta": f"{name}@x"}])

    def erasing(text, labels):
        asked.append(text)
        if "during" in text:
            assert model.erase(containing="waiting@x")["ids"] == ["id-waiting"]
            model.erase(["id-during", "id-done"])
        return "billing"

    model.teacher(function=erasing, drain=True, concurrency=1)
    assert asked == ["done invoice", "during invoice", "kept invoice"]
    assert taught_of(model) == {"id-kept": "billing"}
    client.config_set("rdbcompression", "no")
    stored = b"".join(client.dump(name) or b"" for name in client.scan_iter())
    assert [name for name in (b"done", b"during", b"waiting", b"kept") if name in stored] == [
        b"kept"
    ]


def test_concurrency_is_bounded(models):
    model, active, seen = declining(models, TEXTS[:13]), [], []
    together = threading.Barrier(3, timeout=30)

    def counting(text, labels):
        active.append(text)
        seen.append(len(active))
        if len(seen) > 1:  # The first call goes alone.
            together.wait()
        active.remove(text)
        return "billing"

    assert model.teacher(function=counting, drain=True, concurrency=3)["calls"] == 13
    assert max(seen) == 3


def test_the_budget_holds_across_restarts_and_frees_up_after_an_hour(models, client, caplog):
    model, asked = declining(models, TEXTS[:10]), Counting()
    for _ in range(2):
        caplog.clear()
        with running(model, asked, budget=4, drain=True):
            eventually(lambda: "4 calls an hour is spent" in caplog.text)
        assert len(asked) == len(taught_of(model)) == 4
    for call in client.zrange(key("teacher:calls"), 0, 2):
        client.zincrby(key("teacher:calls"), -3_600_000, call)
    with running(model, asked, budget=4):
        eventually(lambda: len(taught_of(model)) == 7)
    assert model.status()["teacher"].items() >= {"calls": 7, "waiting": 3}.items()


def test_a_text_that_always_fails_holds_up_no_other(models, caplog):
    def touchy(text, labels):
        if "poison" in text:
            raise ValueError(text)
        time.sleep(0.01)
        return by_word(text, labels)

    model = declining(models, [*TEXTS[:2], "poison", *TEXTS[2:]])
    assert model.teacher(function=touchy, drain=True, concurrency=1)["labelled"] == len(TEXTS)
    assert taught_of(model)["m2"] == "failed"
    assert f"raised ValueError in {__file__}" in caplog.text
    assert "poison" not in caplog.text


def test_the_last_text_of_a_drain_is_given_up_too(models):
    model = declining(models, ["an invoice", "poison", "a parcel"])
    model.teacher(
        function=lambda text, _: sys.exit() if text == "poison" else None, drain=True, concurrency=1
    )
    assert taught_of(model) == {"m0": "none_fits", "m1": "failed", "m2": "none_fits"}


def test_messages_that_expire_first_are_missed_and_not_saved(models):
    model = declining(models, TEXTS[:8], keep_predictions=5)
    model.teacher(function=by_word, drain=True)
    model.predict_many([{"id": n, "text": text} for n, text in enumerate(TEXTS[8:28])])
    model.teacher(function=by_word, drain=True)
    status = model.status()
    assert status["teacher"].items() >= {"sent": 10, "missed": 15, "saved": 0}.items()
    assert any("missed 15 messages" in each for each in status["warnings"])


def test_a_backlog_run_also_serves_the_queue(models):
    model = declining(models, TEXTS[:10])
    model.teacher(function=by_word, backlog=6)
    assert len(taught_of(model)) == 6
    assert model.teacher(function=by_word, drain=True)["calls"] == 4
    assert len(taught_of(model)) == 10
    assert model.status()["teacher"].items() >= {"sent": 10, "saved": 0}.items()


def test_a_new_text_under_a_persons_id_is_asked_once(models):
    model, asked = declining(models, []), Counting()
    model.learn(id="a", text="my parcel", label="shipping", by="ann")
    for name in "aab":
        model.predict("an invoice", id=name)
        model.teacher(function=asked, drain=True)
    assert asked == ["an invoice"]
    assert [each["label"] for each in model.taught(from_start=True, timeout=0)] == ["billing"] * 3
    assert documents(model) == {"shipping": 1}


def test_taught_follows_a_rename_during_the_call(models):
    model = declining(models, ["an invoice"])
    model.teacher(
        function=lambda *_: model.rename_label("billing", "money") or "billing", drain=True
    )
    assert taught_of(model) == {"m0": "money"}


def test_it_does_not_take_a_persons_name(models):
    model = declining(models, ["an invoice"])
    model.label("m0", "billing", by="ann")
    with pytest.raises(InvalidInput, match="labels as a person"):
        model.teacher(function=by_word, drain=True, by="ann")
    assert model.configure().machines == ()


def test_a_function_that_never_works_ends_the_run_and_loses_nothing(models):
    model = declining(models, TEXTS)
    with pytest.raises(
        BayestreamError, match=r"TypeError when called as NAME.*the message m.*Nothing is lost"
    ):
        model.teacher(function=lambda text: text, drain=True)
    model.teacher(function=by_word, drain=True)
    assert taught_of(model) == WANTED


def test_a_second_teacher_stands_by(models, caplog):
    model, first, second = declining(models, TEXTS[:2]), Counting(), Counting()
    with running(model, first):
        eventually(lambda: len(taught_of(model)) == 2)
        with running(models(), second):
            eventually(lambda: "another teacher" in caplog.text)
            model.predict("a new invoice", id="new")
            eventually(lambda: "new" in taught_of(model))
        assert models().teacher(function=second, drain=True)["calls"] == 0
    assert (len(first), len(second)) == (3, 0)


@pytest.mark.parametrize("job", [{"drain": True}, {"backlog": 4}], ids=str)
def test_a_commit_whose_reply_is_lost_counts_once(models, server, monkeypatch, job):
    model = declining(models, TEXTS[:4])
    monkeypatch.setattr("bayestream.teacher.loop._RETRY_SECONDS", 0)
    with LossyProxy(server) as proxy, open_model(url=proxy.url) as behind:

        def doomed(text, labels):
            proxy.drop_next_reply_to(b"XADD")
            return "billing" if "invoice" in text else None

        behind.teacher(function=doomed, concurrency=1, **job)
    assert proxy.dropped == 4
    assert sorted(taught_of(model).values()) == ["billing"] * 2 + ["none_fits"] * 2
    assert model.status()["teacher"].items() >= {"sent": 4, "calls": 4, "unanswered": 2}.items()
    assert documents(model) == {"billing": 2}


def test_a_drop_ends_it_and_it_makes_no_model(models, client):
    model = declining(models, TEXTS[:1])
    with pytest.raises(UnknownModel):
        model.teacher(function=lambda *_: model.drop() and "billing")
    assert not client.keys()


def test_kills_of_it_and_of_redis_lose_nothing_and_count_nothing_twice(tmp_path):
    (tmp_path / "rules.py").write_text(
        "import asyncio\n"
        "async def label(text, labels):\n"
        "    await asyncio.sleep(0.05)\n"
        "    return labels['invoice' not in text]\n"
    )
    with RedisServer("--appendfsync", "always") as server, open_model(url=server.url) as model:
        declining(lambda **settings: model.create(**settings) and model, TEXTS)
        command = [*COMMAND, "teacher", "--function", "rules:label", "--drain", "--url", server.url]

        def reaching(count):
            process = subprocess.Popen(command, cwd=tmp_path, env=clean_environment())
            eventually(lambda: server.client.xlen(key("taught")) >= count)
            return process

        for count in (5, 15):
            (process := reaching(count)).kill()
            process.wait()
            server.client.delete(key("teacher:lease:queue"))  # Or the next would wait 10 s.
        process = reaching(25)
        server.kill()
        server.start()
        assert process.wait(60) == 0
        assert taught_of(model) == WANTED
        assert word_counts(server.client) == expected_words(
            zip(TEXTS, WANTED.values(), strict=True), "boosted"
        )
        assert model.status()["teacher"].items() >= {"messages": 60, "sent": 60}.items()
        assert not model.check()


def test_a_backlog_gets_what_review_would_choose(models):
    model, asked = models(), Counting()
    table = {f"r{n}": (text, "") for n, text in enumerate(TEXTS * 2)}
    start_backlog(model, table, labels=["billing", "shipping"])
    assert model.teacher(function=asked, backlog=25)["labelled"] == len(set(asked)) == 25
    status = model.status()
    assert (status["documents"], status["backlog"], status["teacher"]["messages"]) == (25, 95, 0)
    assert status["machines"][0]["compared"] == 0, "chosen messages say nothing of agreement"
    assert model.predict("an invoice").label == "billing"
    assert model.teacher(function=asked, backlog=1000)["calls"] == 35
    assert sorted(asked) == sorted(TEXTS)


def test_tags(models):
    table = tickets(600)
    model = models(multi_label=True, labels=USUAL)

    def tagging(text, labels):
        return [tag for tag in labels if any(each in text for each in PHRASES[tag])]

    for start in range(0, len(table), 50):
        some = enumerate(table[start : start + 50], start)
        model.predict_many([{"id": number, "text": text} for number, (text, _) in some])
        model.teacher(function=tagging, drain=True)
    taught = taught_of(model)
    assert taught == {name: table[int(name)][1] for name in taught}
    assert [] in taught.values()
    assert 50 <= len(taught) < 200
    assert sorted(model.predict("the parcel is late, i want a refund").labels) == [
        "delivery",
        "refund",
    ]


def test_fields_and_attributes_reach_the_teacher(models):
    model, asked = declining(models, [], fields=["subject"], attributes=["plan"]), Counting()
    model.predict("see above", id="a", fields={"subject": "an invoice", "plan": "gold"})
    model.teacher(function=asked, drain=True)
    assert asked == ["plan: gold\nsubject: an invoice\n\nsee above"]


@pytest.mark.parametrize(
    ("flags", "settings", "cause"),
    [
        ([], {}, "either --endpoint and --llm, or --function"),
        (["--endpoint", "http://localhost"], {}, "either --endpoint"),
        (["--endpoint", "localhost:1", "--llm", "x"], {}, "takes a URL"),
        (
            ["--endpoint", "http://localhost", "--llm", "x", "--describe", "biling=x"],
            {},
            "'billing'",
        ),
        (["--function", "nowhere:label"], {}, "No module named 'nowhere'"),
        (["--function", "os:sep"], {}, "not a function"),
        (["--function", "os.getcwd"], {}, "MODULE:NAME"),
        (["--function", "os:getcwd", "--by", " "], {}, "need a name"),
        (["--function", "os:getcwd"], {"labels": []}, "needs labels to choose from"),
        (["--function", "os:getcwd"], {"keep_text": False}, "--no-keep-text"),
        (["--function", "os:getcwd"], {"keep_predictions": 0}, "--keep-predictions"),
    ],
)
def test_a_bad_start_names_its_cause_and_changes_nothing(
    models, cli, monkeypatch, flags, settings, cause
):
    monkeypatch.setattr("bayestream_cli.commands.teacher.stop_on_signals", threading.Event)
    monkeypatch.setattr("bayestream_cli.commands.teacher.start_logging", lambda *_: None)
    model = declining(models, [], **settings)
    assert cause in cli("teacher", "--drain", *flags, code=2).stderr
    assert model.configure().machines == ()


def test_a_backlog_and_a_drain_are_not_one_run(models):
    with pytest.raises(InvalidInput, match="either --backlog or --drain"):
        declining(models, []).teacher(function=by_word, backlog=1, drain=True)


@pytest.mark.usefixtures("data")
def test_from_label_names_alone_to_a_working_model(models):
    table = random.Random(0).sample(rows("banking77", "train"), 1000)
    test, answers = rows("banking77", "test")[::8], wrong_at_random(table, 0)
    found = from_a_backlog(models(), table, test, answers, 300, kind="semantic")
    assert found["calls"] == 300
    assert found["accuracy"] >= 70
