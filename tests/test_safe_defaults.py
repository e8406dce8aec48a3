"""Nothing is lost, changed or kept without a word."""

from unittest.mock import ANY

import pytest

from bayestream import BayestreamError, InvalidInput, open_model
from tests.support.data import rows
from tests.support.models import SPAM_AND_HAM, documents, drain, now, teach
from tests.support.servers import RedisServer
from tests.support.streams import dead_letters, key, xadd


def test_a_backup_holds_the_waiting_predictions_and_the_audit(model, models, client, tmp_path):
    teach(model, SPAM_AND_HAM)
    model.predict_many([{"id": f"m{n}", "text": f"cash {n}"} for n in range(30)])
    model.label("m0", "spam")
    waiting = model.review(40)
    model.export_to(backup := tmp_path / "backup")
    assert backup.stat().st_mode & 0o777 == 0o600
    (copy := models("copy")).import_from(backup)
    assert copy.review(40) == waiting
    assert any(item["audit"] for item in waiting)
    assert client.hget(key("stats", "copy"), "answer_bytes") == b"%d" % sum(
        map(len, client.hvals(key("answers", "copy")))
    )
    copy.rebuild()
    copy.label("m1", "ham")
    assert copy.status()["quality"]["scored"] == model.status()["quality"]["scored"] + 1


def test_replacing_a_model_keeps_its_waiting_predictions_but_not_its_answers(
    model, models, tmp_path
):
    teach(other := models("other"), [("win", "x"), ("lunch", "y")])
    other.predict("an older text", id="both")
    other.predict("win", id="theirs")
    other.export_to(tmp_path / "backup")
    teach(model, SPAM_AND_HAM)
    model.predict("cash", id="both")
    model.import_from(tmp_path / "backup", replace=True)
    found = {item["id"]: (item["text"], item["label"]) for item in model.review()}
    assert found == {"both": ("cash", None), "theirs": ("win", "x")}
    model.label("both", "x")
    assert documents(model) == {"x": 2, "y": 1}


def test_an_import_clears_damaged_predictions(model, client, tmp_path):
    teach(model, SPAM_AND_HAM)
    model.predict("cash", id="a")
    model.export_to(tmp_path / "backup")
    model.predict("noon", id="b")
    client.hset(key("answers"), mapping={"a": "{", "b": "{"})
    assert model.check() == ["a kept prediction cannot be read"]
    with pytest.raises(BayestreamError, match="damaged"):
        model.export_to(tmp_path / "backup")
    model.import_from(tmp_path / "backup", replace=True)
    assert [item["text"] for item in model.review()] == ["cash"]
    assert not model.check()


def test_forgetting_a_stretch_takes_out_only_what_was_added_in_it(model, cli):
    teach(model, SPAM_AND_HAM)
    start = now()
    model.label("e0", "ham")
    model.learn(id="e1", text="a secret", label="ham")
    model.label("e2", "spam", by="one who agrees")
    model.learn(id="new", text="junk", label="spam")
    for flags in (["--dry-run"], []):
        report = cli.json("forget", "--since", start.isoformat(), *flags)
        assert (report["ids"], report["restored"]) == (["new"], ["e0", "e1"])
    assert sorted((each["text"], each["label"]) for each in model.examples()) == sorted(
        SPAM_AND_HAM
    )
    assert "secret" not in str(model.history("e1"))


@pytest.mark.parametrize(
    ("message", "name"),
    [
        ({"text": "a", "label": "x", "by": "b" * 257}, "by"),
        ({"text": "a", "label": "x", "by": b"\xff"}, "by"),
        ({"data": '{"text": "a", "label": "x", "by": {"name": "ann"}}'}, "by"),
        ({"text": "a", "Label": "x"}, "'Label'"),
        ({"data": '{"text": "a", "LABEL ": "x"}'}, "'LABEL '"),
        ({"data": '{"text": "a"}', "Label": "x"}, "'Label'"),
        ({"text": "a", "label": "x", "By": "ann"}, "'By'"),
        ({"text": "a", "id": "1", "Op": "forget"}, "'Op'"),
        ({"text": "a", "ID": "1"}, "'ID'"),
        ({"text": "a", "subject": "b"}, "'Subject'"),
    ],
)
def test_what_would_be_ignored_is_refused_by_name(models, server, client, message, name):
    models(fields=["Subject"])
    xadd(client, [message])
    assert drain(server.url) == {"dead": 1}
    assert name in dead_letters(client)[0][b"reason"].decode()


def test_so_it_is_in_a_direct_call_and_a_table(model):
    import pandas as pd

    table = pd.DataFrame({"text": ["a"], "Label": ["x"], "Id": [1], "at": ["home"]})
    for method in (model.learn_many, model.send_many):
        with pytest.raises(InvalidInput, match="'Label'"):
            method(table)
    with pytest.raises(InvalidInput, match="by has 300 bytes"):
        model.learn_many([{"text": "a", "label": "x", "by": "b" * 300}])
    assert len(model.predict_many(table)) == len(model.learn_many(table, ["x"])) == 1


def write(path, some):
    path.write_text("text,label\n" + "".join(f"{text},{label}\n" for text, label in some))
    return path


def test_evaluate_leads_with_the_rows_that_were_not_learned(model, cli, tmp_path):
    some = [(f"w{n % 2} own{n}", "ab"[n % 2 if n % 5 else n // 5 % 3 % 2]) for n in range(100)]
    teach(model, some[:70])
    fresh = model.evaluate(write(tmp_path / "fresh.csv", some[70:]))
    mixed = model.evaluate(path := write(tmp_path / "all.csv", some))
    assert (mixed["rows"], mixed["learned_rows"], mixed["file_rows"]) == (30, 70, 100)
    assert mixed["confusion"] == fresh["confusion"]
    assert "30 that the model has not learned; 70 learned rows" in cli("evaluate", path).stdout
    assert "--holdout" in model.evaluate(write(path, some[:70]))["warnings"][0]
    common = model.evaluate(write(path, some[70:] + some[:2] * 20))
    assert (common["rows"], common["learned_rows"], common["warnings"]) == (70, 40, [])


def test_nor_is_evaluate_misled_by_repeated_or_unkept_examples(model, tmp_path):
    some = [(f"w{n % 2} own{n}", "ab"[n % 2]) for n in range(100)]
    teach(model, some[:70] * 3)
    assert model.evaluate(path := write(tmp_path / "all.csv", some))["rows"] == 30
    model.configure(keep_examples=5)
    assert "205 older examples" in model.evaluate(path)["warnings"][0]


def test_a_real_test_file_with_its_repeats_is_scored_whole(data, models):
    teach(model := models(kind="classic"), rows("sms", "train"))
    report = model.evaluate(data / "sms" / "test.csv")
    assert report["rows"] == report["file_rows"] > report["learned_rows"] > 0


@pytest.mark.parametrize("at_first", [True, False])
def test_a_model_that_keeps_no_text_has_none_in_dead(at_first):
    with RedisServer("--rdbcompression", "no") as server, open_model(url=server.url) as model:
        model.create(labels=["a", "b"], keep_text=not at_first)
        messages = [
            {"text": "a secret", "label": "c", "id": "1", "meta": "secret", "other": "secret"},
            {"data": '{"text": "a secret", "label": "c", "id": 2}'},
            {"data": '{"text": "a secret'},
            {"label": "a", "id": "4"},
        ]
        xadd(server.client, messages)
        drain(server.url)
        model.configure(keep_text=False) if not at_first else None
        assert b"secret" not in b"".join(map(server.client.dump, server.client.keys()))
        ids = [letter["fields"].get("id", "") for letter in model.dead_letters()]
        assert sorted(ids) == ["", "1", "2", "4"]
        assert model.replay() == {"replayed": 1, "left": 3, "reasons": ANY, "problems": ANY}


def test_nothing_is_learned_on_a_server_that_may_evict_it(model, tmp_path):
    model.export_to(tmp_path / "backup")
    evicting = ("--maxmemory", "100mb", "--maxmemory-policy", "allkeys-lru")
    with RedisServer(*evicting) as server, open_model(url=server.url) as other:
        for write_to_it in (
            lambda: other.learn(text="a", label="b"),
            lambda: other.import_from(tmp_path / "backup"),
            lambda: other.seed(write(tmp_path / "a.csv", SPAM_AND_HAM[:2])),
        ):
            with pytest.raises(BayestreamError, match="noeviction"):
                write_to_it()
        assert not documents(other)
