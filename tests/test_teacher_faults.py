"""Whose fault a failure is, what becomes of the messages, and what `status` says of it."""

import asyncio
import functools
import json
import sqlite3
import subprocess
import threading

import pytest

from bayestream import BayestreamError
from tests.support.labelling import start_backlog
from tests.support.llm import (
    FakeLlm,
    ask,
    fails,
    gives,
    make_local_and_quick,
    rightly,
    says,
    text_of,
)
from tests.support.models import documents
from tests.support.servers import eventually
from tests.support.streams import COMMAND, clean_environment, key
from tests.support.teaching import by_word, declining, running, taught_of

UNUSABLE = {
    "context": (fails(400, "the request exceeds the available context size"), "not fit"),
    "length": (says("", "length"), "ran out of tokens"),
    "error": (says("", "error"), "broke off"),
    "sentence": (says('{"label": "billing"} I hope this helps.'), "not a label alone"),
    "unknown": (gives("other"), "does not have"),
    "filter": (says("", "content_filter"), "refused"),
}
LENGTH = UNUSABLE["length"][0]


@pytest.fixture(autouse=True)
def _only_local(monkeypatch):
    make_local_and_quick(monkeypatch)


def invoices(count):
    return [f"invoice {n}" for n in range(count)]


def poisons(count):
    return [f"poison {n}" for n in range(count)]


def unless_poison(reply):
    return lambda request: reply if "poison" in text_of(request) else rightly(request)


def touchy(text, labels):
    if "poison" in text:
        raise ValueError(text)
    return by_word(text, labels)


def waiting(model):
    return model.status()["teacher"]["waiting"]


def of_the_teacher(model):
    return {each["code"]: each for each in model.problems() if each["code"].startswith("teacher")}


@pytest.mark.parametrize(
    ("fault", "count"), [*((name, 40) for name in UNUSABLE), ("length", 1), ("sentence", 5)]
)
def test_a_run_of_unusable_replies_stops_it_and_every_message_is_asked_again(models, fault, count):
    model, (reply, cause) = declining(models, invoices(count)), UNUSABLE[fault]
    with FakeLlm(lambda _: reply) as llm:
        with pytest.raises(BayestreamError, match=cause):
            ask(model, llm)
        assert len(llm.requests) <= 12
        assert (waiting(model), taught_of(model)) == (count, {})
        llm.reply = rightly
        assert ask(model, llm)["labelled"] == count


@pytest.mark.parametrize("left", [3, 30])
def test_a_server_that_breaks_midway_costs_no_message(models, left):
    model, good = declining(models, invoices(10 + left)), [True] * 10
    llm = FakeLlm(lambda request: rightly(request) if good and good.pop() else LENGTH)
    with llm, pytest.raises(BayestreamError, match="ran out of tokens"):
        ask(model, llm, concurrency=1)
    assert (waiting(model), list(taught_of(model).values())) == (left, ["billing"] * 10)


def test_a_server_that_is_mended_during_the_run_is_asked_about_the_first_ones_again(models):
    model, replies = declining(models, invoices(20)), [LENGTH] * 8
    with FakeLlm(lambda request: replies.pop() if replies else rightly(request)) as llm:
        assert ask(model, llm)["labelled"] == 20


def test_a_reply_that_was_under_way_when_the_server_broke_blames_no_message(models):
    model, broke = declining(models, ["first", "slow", "a", "b"]), threading.Event()

    def breaking(request):
        if text_of(request) == "b":
            broke.set()
        if len(llm.requests) == 1 or (text_of(request) == "slow" and not broke.is_set()):
            assert len(llm.requests) == 1 or broke.wait(30)
            return rightly(request)
        return LENGTH

    with FakeLlm(breaking) as llm, pytest.raises(BayestreamError):
        ask(model, llm)
    assert set(taught_of(model).values()) == {"shipping"}


def test_it_stops_without_drain_too_and_for_a_backlog(models):
    model, desk = declining(models, invoices(40)), models("desk")
    rows = {f"r{n}": (text, "") for n, text in enumerate(invoices(40))}
    start_backlog(desk, rows, labels=["billing", "shipping"])
    with FakeLlm(lambda _: LENGTH) as llm:
        options = {"endpoint": llm.url, "llm": "small"}
        with running(model, **options) as run:
            eventually(lambda: run.done() or taught_of(model))
            assert not taught_of(model)
            assert "ran out of tokens" in str(run.exception())
        with pytest.raises(BayestreamError, match="ran out of tokens"):
            desk.teacher(**options, backlog=30)
        llm.reply = rightly
        assert desk.teacher(**options, backlog=40)["labelled"] == 40


@pytest.mark.parametrize(("bad", "good"), [(6, 1), (14, 20)])
@pytest.mark.parametrize(
    ("reply", "reason"), [(fails(500), "failed"), (fails(400), "failed"), (LENGTH, "unreadable")]
)
def test_bad_messages_at_the_head_stop_no_drain(models, reply, reason, bad, good):
    model = declining(models, poisons(bad) + invoices(good))
    with FakeLlm(unless_poison(reply)) as llm:
        report = ask(model, llm)
    assert (report["labelled"], report["unanswered"], waiting(model)) == (good, {reason: bad}, 0)
    assert len(taught_of(model)) == bad + good
    answered = [each for each in llm.requests if "invoice" in text_of(each)]
    assert all("json_schema" in each["response_format"] for each in answered)


def test_many_bad_messages_that_fail_together_stop_no_drain(models):
    model = declining(models, ["the first invoice", *poisons(16), *invoices(10)])
    with FakeLlm(unless_poison(LENGTH)) as llm:
        assert ask(model, llm, concurrency=16)["labelled"] == 11


def test_six_that_make_a_function_raise_stop_no_drain(models):
    model = declining(models, poisons(6) + invoices(4))
    report = model.teacher(function=touchy, drain=True)
    assert (report["labelled"], report["unanswered"]) == (4, {"failed": 6})


def test_good_messages_are_found_behind_more_than_a_page_of_bad_ones(models):
    model = declining(models, poisons(520) + invoices(3))
    with FakeLlm(unless_poison(LENGTH)) as llm, pytest.raises(BayestreamError):
        ask(model, llm, concurrency=1)
    assert documents(model) == {"billing": 3}


def test_a_queue_of_only_bad_messages_is_judged_by_one_that_was_answered_before(models):
    model = declining(models, ["an invoice"])
    with FakeLlm(unless_poison(LENGTH)) as llm:
        ask(model, llm)
        model.predict_many([{"id": n, "text": text} for n, text in enumerate(poisons(3) * 2)])
        report = ask(model, llm)
        assert (report["unanswered"], report["repeats"]) == ({"unreadable": 3}, 3)
        assert report["calls"] <= 9
        assert ask(model, llm)["calls"] == 0
        llm.reply = rightly
        model.predict("poison 0", id="again")
        ask(model, llm)
    assert taught_of(model)["again"] == "shipping"
    assert documents(model) == {"billing": 1, "shipping": 1}


def test_that_one_is_never_a_text_that_was_erased_or_forgotten(models):
    model = declining(models, invoices(2))
    with FakeLlm(unless_poison(LENGTH)) as llm:
        ask(model, llm)
        model.erase(["m0"])
        model.forget("m1")
        model.predict("poison", id="p")
        with pytest.raises(BayestreamError):
            ask(model, llm)
    assert set(llm.texts()[2:]) == {"poison"}


def test_a_cache_does_not_pass_for_a_set_up_that_works(models):
    model, state = declining(models, ["an invoice"]), {"reply": gives("billing")}
    by_prompt = functools.cache(lambda _: state["reply"])
    with FakeLlm(lambda request: by_prompt(json.dumps(request["messages"]))) as llm:
        ask(model, llm)
        state["reply"] = LENGTH
        model.predict("a parcel", id="new")
        with pytest.raises(BayestreamError):
            ask(model, llm)
    assert waiting(model) == 1


def test_nor_does_a_functions_cache(models, monkeypatch):
    monkeypatch.setattr("bayestream.teacher.pacing._PATIENCE", 0)
    model, labels = declining(models, ["an invoice"]), ["billing"]
    by_text = functools.cache(lambda _: labels.pop())

    def cached(text, _):
        return by_text(text)

    model.teacher(function=cached, drain=True)
    model.predict("a parcel", id="new")
    with pytest.raises(BayestreamError, match="IndexError"):
        model.teacher(function=cached, drain=True)
    assert waiting(model) == 1


def test_one_bad_message_does_not_stop_a_teacher_that_has_no_other(models):
    model = declining(models, ["poison"])
    with FakeLlm(unless_poison(LENGTH)) as llm, running(model, endpoint=llm.url, llm="x"):
        eventually(lambda: "teacher_failing" in of_the_teacher(model))
        model.predict("an invoice", id="good")
        eventually(lambda: taught_of(model) == {"m0": "unreadable", "good": "billing"})


def test_a_function_that_hangs_is_timed_out_and_the_process_exits(models, server, tmp_path):
    (tmp_path / "rules.py").write_text(
        "import threading, bayestream.teacher.pacing as pacing\n"
        "pacing._FIRST_WAIT = 0.001\n"
        "def label(text, labels):\n"
        "    return threading.Event().wait() if 'poison' in text else 'billing'\n"
    )
    model = declining(models, ["poison", "an invoice"])
    flags = ["--function", "rules:label", "--timeout", "0.2", "--drain", "--url", server.url]
    options = {"cwd": tmp_path, "env": clean_environment(), "capture_output": True, "text": True}
    done = subprocess.run([*COMMAND, "teacher", *flags], **options, timeout=40, check=True)
    assert "did not return within --timeout" in done.stderr
    assert taught_of(model) == {"m0": "failed", "m1": "billing"}


def test_a_coroutine_that_hangs_is_cancelled(models):
    model, cancelled = declining(models, ["an invoice"]), threading.Event()
    waits = [20]

    async def slow_at_first(text, labels):
        try:
            await asyncio.sleep(waits.pop() if waits else 0)
        except asyncio.CancelledError:
            cancelled.set()
            raise
        return "billing"

    assert model.teacher(function=slow_at_first, drain=True, timeout=0.3)["labelled"] == 1
    assert cancelled.wait(5)


def test_a_function_may_keep_a_connection_that_is_tied_to_its_thread(models):
    connect = functools.cache(lambda: sqlite3.connect(":memory:"))

    def looking_up(text, labels):
        return connect().execute("select 'billing'").fetchone()[0]

    report = declining(models, invoices(5)).teacher(function=looking_up, drain=True, concurrency=1)
    assert report["labelled"] == report["calls"] == 5


def test_a_message_that_a_person_forgot_is_not_asked_about_when_it_comes_again(models):
    model = declining(models, invoices(2))
    model.forget("m0")
    model.predict("invoice 0", id="m0")
    assert model.teacher(function=by_word, drain=True)["calls"] == 1
    assert (waiting(model), taught_of(model)) == (0, {"m1": "billing"})


def test_status_says_that_it_has_stopped(models, cli):
    model = declining(models, ["an invoice"])
    model.teacher(function=by_word, drain=True)
    model.predict("a parcel", id="a")
    assert "the teacher has stopped, with 1 message waiting" in cli("status").stdout


def test_that_warning_lasts_only_while_messages_wait_for_a_teacher_that_was_there(models, client):
    model = declining(models, ["an invoice"])
    assert not of_the_teacher(model), "it never had one"
    with running(model, by_word, budget=1):
        eventually(lambda: taught_of(model))
        model.predict("a parcel", id="a")
        assert not of_the_teacher(model)
    assert of_the_teacher(model)["teacher_stopped"]["count"] == 1

    client.hdel(key("teacher"), "heard")  # As a release left it.
    assert "teacher_stopped" in of_the_teacher(model)
    model.teacher(function=by_word, drain=True)
    assert not of_the_teacher(model), "nothing waits"

    model.predict("a box", id="b", min_confidence=1)
    assert "teacher_stopped" in of_the_teacher(model)
    week_ago = json.loads(client.hget(key("teacher"), "heard"))["time"] - 7 * 24 * 3600 * 1000
    client.hset(key("teacher"), "heard", json.dumps({"time": week_ago}))
    assert not of_the_teacher(model)


def test_a_backlog_run_does_not_make_it_a_model_with_a_teacher(models):
    model = models()
    start_backlog(model, {"r": ("an invoice", "")}, labels=["billing", "shipping"])
    model.teacher(function=by_word, backlog=1)
    model.predict("a parcel", id="a", min_confidence=1)
    assert (waiting(model), of_the_teacher(model)) == (1, {})


@pytest.mark.parametrize(
    ("reply", "code"), [(LENGTH, "unusable_reply"), (fails(401), "endpoint_refused")]
)
def test_status_says_why_it_stopped(models, client, reply, code):
    model = declining(models, invoices(2))
    with FakeLlm(lambda _: reply) as llm, pytest.raises(BayestreamError):
        ask(model, llm)
    found = of_the_teacher(model)["teacher_stopped"]
    assert found["cause"]["code"] == code
    assert "--" not in found["page_message"]
    assert not [each for each in (b'"m0', b'"m1') if each in client.hget(key("teacher"), "heard")]


def test_status_says_so_while_a_running_teacher_gets_nowhere(models):
    model = declining(models, invoices(2))
    with FakeLlm(lambda _: fails(402)) as llm, running(model, endpoint=llm.url, llm="small"):
        eventually(lambda: of_the_teacher(model))
        assert "no credit left" in of_the_teacher(model)["teacher_failing"]["message"]
        llm.reply = rightly
        eventually(lambda: len(taught_of(model)) == 2)
        assert not of_the_teacher(model)


def test_a_wave_of_refused_messages_does_not_stop_a_teacher_that_works(models):
    model = declining(models, invoices(1))
    with FakeLlm(unless_poison(UNUSABLE["filter"][0])) as llm:
        ask(model, llm)
        model.predict_many([{"id": text, "text": text} for text in poisons(30)])
        assert ask(model, llm)["unanswered"] == {"refused": 30}


def test_a_backlog_goes_on_though_review_picks_refused_rows_first(models, monkeypatch):
    rows = {text: (text, None) for text in poisons(20) + invoices(60)}
    start_backlog(model := models(), rows, labels=["billing", "shipping"])
    monkeypatch.setattr(
        "bayestream.teacher.sources.most_telling",
        lambda _, count, without, beside: [key for key in rows if key not in without][:count],
    )
    with FakeLlm(unless_poison(UNUSABLE["filter"][0])) as llm:
        report = model.teacher(endpoint=llm.url, llm="small", backlog=30)
    assert report["labelled"] + report["unanswered"]["refused"] == 30
    assert report["labelled"] > 10
