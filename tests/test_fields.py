"""Fields and attributes, from each way in to each way out."""

import numpy as np
import orjson
import pandas as pd
import pytest

from bayestream import InvalidInput
from tests.reading import write
from tests.support.exports import contents
from tests.support.models import drain
from tests.support.streams import dead_letters, key, predictions, word_counts, xadd

DECLARED = ("--field", "subject", "--field", "body", "--attribute", "channel")
SETTINGS = {"fields": ["subject", "body"], "attributes": ["channel"]}
TICKETS = [
    {"subject": "Refund", "body": "charged twice", "channel": "web", "label": "billing"},
    {"subject": "=invoice", "body": "wrong sum,\nagain", "channel": "web", "label": "billing"},
    {"subject": "Crash", "body": "at login, says Jo", "channel": ["app", "vip"], "label": "tech"},
    {"subject": "Frozen screen", "body": "", "channel": "app", "label": "tech"},
]
QUESTION = {"subject": "refund", "body": "login", "channel": "app"}


def flat(message):
    return {k: v if isinstance(v, str) else orjson.dumps(v).decode() for k, v in message.items()}


def flags(message):
    pairs = [(k, v) for k, each in message.items() for v in np.atleast_1d(each) if k != "label"]
    return [word for name, value in pairs for word in ("--with", f"{name}={value}")]


@pytest.fixture
def tickets(models, kind):
    model = models("tickets", kind=kind, **SETTINGS)
    model.learn_many(TICKETS, ids=range(4))
    return model


@pytest.mark.parametrize(
    "way",
    ["learn", "fields", "table", "flat", "json", "input", "send", "csv", "jsonl", "send --file"],
)
def test_every_way_in_learns_the_same(way, tickets, kind, cli, models, server, client, tmp_path):
    cli("create", "--kind", kind, *DECLARED)
    model, options = models(), {}
    file = tmp_path / "tickets"
    pd.DataFrame(map(flat, TICKETS)).to_csv(file, index=False)
    for ticket in TICKETS:
        if way == "learn":
            cli("learn", ticket["label"], *flags(ticket))
        elif way == "send":
            cli("send", "--label", ticket["label"], *flags(ticket))
        elif way == "fields":
            model.learn(label=ticket["label"], fields={name: ticket[name] for name in QUESTION})
        elif way == "flat":
            xadd(client, [flat(ticket) | {"undeclared": "ignored"}])
        elif way == "json":
            xadd(client, [{"data": orjson.dumps(ticket | {"undeclared": 1})}])
        elif way == "input":
            client.xadd("theirs", flat(ticket) | {"op": "forget"})
            options = {"input": "theirs"}
    if way == "table":
        model.learn_many(pd.DataFrame(TICKETS))
    elif way == "jsonl":
        cli("seed", write(file, b"\n".join(map(orjson.dumps, TICKETS))))
    elif way in ("csv", "send --file"):
        cli(*(["seed"] if way == "csv" else way.split()), file)
    drain(server.url, **options)
    assert not dead_letters(client)
    assert contents(model) == contents(tickets)
    assert word_counts(client) == word_counts(client, "tickets")
    assert model.check() == []


def test_every_way_of_asking_gives_the_same(tickets, cli, server, client, tmp_path):
    wanted = tickets.predict(fields=QUESTION).probabilities
    assert wanted != tickets.predict(fields=QUESTION | {"channel": "web"}).probabilities
    file = write(tmp_path / "new.csv", pd.DataFrame([QUESTION]).to_csv(index=False))
    xadd(client, [QUESTION, {"data": orjson.dumps(QUESTION)}], "tickets")
    tickets.send(fields=QUESTION)
    tickets.send_many(pd.DataFrame([QUESTION]))
    found = [tickets.predict_many(pd.DataFrame([QUESTION]))[0].as_dict()]
    for given in (flags(QUESTION), ["--file", file]):
        cli("send", "-m", "tickets", *given)
        found += [cli.json("predict", "-m", "tickets", *given, *x) for x in ([], ["--explain"])]
    drain(server.url, "tickets")
    found += predictions(client, "tickets")
    assert [each["probabilities"] for each in found] == [pytest.approx(wanted)] * 11


def test_a_word_weighs_by_its_field_and_shares_its_evidence(models, cli):
    model = models(fields=["subject", "body"])
    for n in range(30):
        model.learn(label="alarm", fields={"subject": f"urgent a{n}", "body": f"hello b{n} fire"})
        model.learn(label="calm", fields={"subject": f"hello c{n}", "body": f"urgent d{n} tea"})
    assert model.predict(fields={"subject": "urgent"}).label == "alarm"
    assert model.predict(fields={"body": "urgent"}).label == "calm"
    assert model.predict(fields={"subject": "fire"}).label == "alarm"
    assert model.predict("tea").label == "calm"
    assert "subject:urgent" in cli("predict", "--with", "subject=urgent", "--explain").stdout
    telling = {(each["field"], each["word"]) for each in model.top()["alarm"]["telling"]}
    assert telling >= {("subject", "urgent"), ("body", "hello")}
    assert "subject:urgent" in cli("top").stdout


def test_an_attribute_is_one_feature(tickets, cli):
    evidence = tickets.explain(fields=QUESTION)["evidence"]
    assert [e["feature"] for e in evidence if e["type"] == "attribute"] == ["channel=app"]
    assert tickets.predict("app").reason == "no_known_words"
    assert "channel=app" in cli("top", "-m", "tickets").stdout


@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_examples_are_read_back(format, tickets, kind, cli, models, tmp_path):
    file = write(tmp_path / "out", cli("examples", "-m", "tickets", "--format", format).stdout)
    cli("seed", file, "--kind", kind, *DECLARED)
    assert contents(models()) == contents(tickets)
    assert {each["id"] for each in models().examples()} == set("0123")


def test_review_shows_the_parts_and_learns_them(tickets, cli):
    cli("predict", "-m", "tickets", "--id", "q", *flags(QUESTION))
    shown = cli("review", "-m", "tickets", input="1").stdout
    assert "subject: refund" in shown
    assert "channel: app" in shown
    assert list(tickets.examples())[-1]["attributes"] == {"channel": ["app"]}


@pytest.mark.parametrize("secret", ["says Jo", "vip"])
def test_erase_looks_in_every_part(secret, tickets, server, client):
    tickets.send_many([TICKETS[2] | {"label": None}])
    drain(server.url, "tickets")
    xadd(client, [flat(TICKETS[2])], "tickets")
    tickets.send_many(tickets.read(write(server.folder / "r", orjson.dumps(TICKETS[2]))))
    report = tickets.erase(containing=secret)
    assert (report["examples"], report["predictions"]) == (1, 1)
    assert "vip" not in repr([word_counts(client, "tickets"), client.xrange(key("in", "tickets"))])
    assert tickets.check() == []


def test_rebuild_export_and_import_keep_the_parts(tickets, models, client, tmp_path):
    before, counts = contents(tickets), word_counts(client, "tickets")
    tickets.export_to(tmp_path / "backup")
    (copy := models()).import_from(tmp_path / "backup")
    assert copy.predict(fields=QUESTION) == tickets.predict(fields=QUESTION)
    copy.rebuild()
    assert (contents(copy), word_counts(client), copy.check()) == (before, counts, [])
    for id in range(4):
        copy.forget(id)
    assert not word_counts(client)


def test_a_mistyped_or_undeclared_name_is_pointed_out(tickets, cli):
    for command in (["predict"], ["learn", "tech"]):
        refusal = cli(*command, "-m", "tickets", "--with", "subjekt=hi", code=2).stderr
        assert "'subjekt'" in refusal
    assert "needs a text" in cli("send", "-m", "tickets", "--with", "channel=web", code=2).stderr
    assert "rebuild" in cli("seed", "-", "-m", "tickets", "--field", "x", code=2).stderr
    assert "'subjekt'" in cli("send", "hi", "-m", "tickets", "--with", "subjekt=hi").stderr


@pytest.mark.parametrize(
    "container", [np.array, pd.Series, lambda v: pd.Series(v, dtype="category")]
)
def test_arrays_work_as_lists(container, model, server):
    texts = container(["win cash", "lunch at noon"])
    assert model.learn_many(texts, container([1, 0]), ids=container([7, 8])) == ["7", "8"]
    assert [each.label for each in model.predict_many(texts)] == ["1", "0"]
    model.learn(text=texts[0], label=np.int8(1), id=np.int64(9))
    model.label(np.int64(9), np.int64(0))
    sent = model.send_many(texts, meta={"n": np.int64(3)})
    model.send(texts[0], label=np.int64(1), id=np.int64(10))
    drain(server.url)
    assert model.wait(sent[1]).meta == {"n": 3}
    assert model.erase(container([7]))["examples"] == 1
    assert {each["label"]: each["documents"] for each in model.labels()} == {"0": 2, "1": 1}


def test_a_table_of_pairs_and_a_label_column_with_gaps(model, server):
    model.learn_many(np.array([["win cash", "1"], ["lunch", "0"]]))
    sent = model.send_many(
        pd.DataFrame({"text": ["prize", "prize"], "label": [1, None], "at": pd.Timestamp(0)})
    )
    drain(server.url)
    assert model.wait(sent[1]).label == "1"


def test_a_table_is_refused_by_its_columns_and_a_row_by_its_number(model):
    for call in (model.predict_many, model.send_many):
        with pytest.raises(InvalidInput, match="needs 'text', and this has 'a', 'b'"):
            call(pd.DataFrame({"a": ["x"], "b": ["y"]}))
        for texts in (pd.Series(["x", None]), pd.DataFrame({"text": ["x", None]})):
            with pytest.raises(InvalidInput, match=r"row 1: (text is blank|a message needs)"):
                call(texts)
    with pytest.raises(InvalidInput, match="row 1: label is"):
        model.learn_many(pd.DataFrame({"text": ["x", "y"], "label": ["a", None]}))
    assert model.labels() == []
