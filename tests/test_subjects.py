"""A subject beside the text counts with no flag, and nothing fails or does worse for its sake."""

import csv
import shlex

import orjson
import pandas as pd
import pytest

from bayestream import InvalidInput
from tests.reading import CASES, mail, table, write
from tests.support.exports import HEADER, LATER, TICKETS, contents, export
from tests.support.models import drain
from tests.support.streams import dead_letters, predictions, word_counts, xadd

NO_SUMMARY = ("Issue key", None, "Description", "Component")


@pytest.fixture
def file(tmp_path):
    return export(tmp_path / "export.csv")


@pytest.fixture
def desk(models, file):
    (model := models()).seed(file)
    return model


def with_column(name, values):
    rows = [(row[0], value, *row[2:]) for row, value in zip(TICKETS, values, strict=True)]
    return rows, (HEADER[0], name, *HEADER[2:])


@pytest.mark.parametrize("name", ["Summary", "subject", "TITLE", "Ticket Subject"])
def test_it_is_a_field_of_a_new_model_and_the_summary_says_so(cli, models, tmp_path, name):
    file = export(tmp_path / "a.csv", header=(HEADER[0], name, *HEADER[2:]))
    assert f"label: Component; id: Issue key; fields: {name}" in cli("seed", file).stdout
    cli("seed", file, "--field", name, "-m", "declared")
    assert models().configure() == models("declared").configure()
    assert contents(models()) == contents(models("declared"))


@pytest.mark.parametrize("way", ["frame", "backlog", "nested", "two files", "github"])
def test_every_way_of_seeding_finds_it(models, tmp_path, file, way):
    model, name = models(), "Summary"
    if way == "frame":
        model.seed(pd.read_csv(file))
    elif way == "backlog":
        model.seed(file, unlabelled=True)
    elif way == "nested":
        rows = [{"fields": {"summary": s, "description": d, "label": c}} for _, s, d, c in TICKETS]
        model.seed(write(tmp_path / "a.json", orjson.dumps(rows)))
        name = "fields.summary"
    elif way == "two files":
        other = export(tmp_path / "b.csv", LATER, ("key", "subject", "body", "label"))
        model.seed([file, other])
    else:
        model.seed(CASES / "github-issues.json", multi_label=True)
        name = "title"
    assert model.configure().fields == (name,)
    assert {(*each["fields"],) for each in [*model.examples(), *model.review()]} == {(name,)}


@pytest.mark.parametrize(
    ("name", "values", "why"),
    [
        ("title", ["Mr", "Mrs", "Dr", "Ms", "Prof", "Sir"], "what the text is about"),
        ("title", ["Head Chef", "Nurse", "Sales Lead", "CEO", "Data Analyst", "Vet"], "is about"),
        ("subject", ["Money matters"] * 3 + ["Other things"] * 3, "repeat"),
        ("subject", [f"[{row[3]}] {row[1]}" for row in TICKETS], "give away the label"),
        ("summary", ["1", "2", "3", "4", "5", "6"], "what the text is about"),
    ],
)
def test_a_column_that_only_has_the_name_is_left_out_and_named(models, tmp_path, name, values, why):
    file = export(tmp_path / "a.csv", *with_column(name, values))
    (warning,) = models().seed(file, label_column="Component")["warnings"]
    assert f"left out {name!r}" in warning
    assert why in warning
    assert models().configure().fields == ()
    models("told").seed(file, label_column="Component", fields=[name])
    assert models("told").configure().fields == (name,)


def test_it_takes_no_other_role_and_overrules_no_flag(cli, models, tmp_path, file):
    cli("seed", file)
    assert models().configure().fields == ("Summary",)
    cases = [
        (file, "--field", ""),
        (file, "--text-column", "Summary"),
        (file, "--label-column", "Summary"),
        (file, "--attribute", "Summary"),
        (export(tmp_path / "only.csv", header=(None, "subject", None, "label")),),
        (export(tmp_path / "empty.csv", *with_column("subject", [""] * 6)),),
        (export(tmp_path / "job.csv", header=(None, "job title", "text", "label")),),
    ]
    for n, arguments in enumerate(cases):
        report = cli.json("seed", *arguments, "-m", f"m{n}")
        assert (report["learned"], report["warnings"]) == (6, [])
        assert models(f"m{n}").configure().fields == ()


def test_a_model_that_exists_keeps_its_fields_and_is_told_once(models, file):
    model = models(kind="boosted")
    (warning,) = model.seed(file)["warnings"]
    assert "rebuild --field Summary" in warning
    assert (model.seed(file)["warnings"], model.configure().fields) == ([], ())
    model.rebuild(fields=["Summary"])
    assert model.seed(file)["replaced"] == len(list(model.examples())) == 6


def test_set_up_can_be_run_again(desk):
    assert desk.create().fields == ("Summary",)
    with pytest.raises(InvalidInput, match="other settings"):
        desk.create(fields=[])


def test_messages_may_spell_it_otherwise(desk, cli, server, client):
    wanted = desk.predict("hello", fields={"Summary": "courier tracking"}).probabilities
    names = ("Summary", "summary", "subject", " SUBJECT")
    messages = [{"text": "hello", name: "courier tracking"} for name in names]
    xadd(client, [*messages, *({"data": orjson.dumps(each)} for each in messages)])
    desk.send_many(pd.DataFrame(messages[2:3]))
    assert cli("send", "hello", "--with", "subject=courier tracking").stderr == ""
    client.xadd("flat", {"body": "hello", "subject": "courier tracking"})
    client.xadd("json", {"event": orjson.dumps({"body": "hello", "Subject": "courier tracking"})})
    drain(server.url, input="flat", text_field="body")
    drain(server.url, input="json", text_field="body", payload_field="event")
    found = [*predictions(client), *(each.as_dict() for each in desk.predict_many(messages))]
    found.append(cli.json("predict", "hello", "--with", "summary=courier tracking"))
    assert [each["probabilities"] for each in found] == [pytest.approx(wanted)] * 17
    assert wanted["shipping"] > 0.5


def test_a_mails_subject_is_the_same_field(desk):
    answer = desk.explain(fields={"raw_mail": mail("hello", "courier tracking")})
    assert "Summary:courier" in [each["feature"] for each in answer["evidence"]]


@pytest.mark.parametrize("odd", [7, {"a": 1}, ["x", 2], None, " ", "long " * 2**18], ids=type)
def test_one_that_is_unusable_is_passed_over(desk, server, client, odd):
    message = {"text": "nothing came", "Summary": odd, "title": "Mrs"}
    xadd(client, [{"data": orjson.dumps(message)}])
    drain(server.url)
    wanted = desk.predict("nothing came").probabilities
    assert predictions(client)[0]["probabilities"] == pytest.approx(wanted)
    assert desk.predict_many([message])[0].probabilities == wanted
    assert desk.configure().fields == ("Summary",)


def test_alone_it_is_a_message_but_never_replaces_a_text(desk, server, client):
    assert desk.predict_many([{"subject": "courier"}])[0].label == "shipping"
    desk.learn(id="own", label="billing", fields={"Summary": "discount"})
    desk.send(label="billing", fields={"Summary": "coupon"})
    desk.predict("where is my crate", id="late")
    xadd(client, [{"id": "late", "label": "shipping", "Summary": "crate"}])
    xadd(client, [{"Summary": "crate", "body": "the text, under a name of its own"}])
    drain(server.url)
    texts = [each["text"] for each in desk.examples()][6:]
    assert (texts, len(dead_letters(client))) == (["", "", "where is my crate"], 1)
    with pytest.raises(InvalidInput, match="needs 'text'"):
        desk.predict_many(pd.DataFrame(LATER, columns=HEADER))
    client.xadd("theirs", {"Summary": "crate", "body": "where is it"})
    with pytest.raises(InvalidInput, match="--text-field"):
        drain(server.url, input="theirs")


def test_a_label_field_is_never_read_as_the_subject(desk, server, client):
    client.xadd("theirs", {"text": "a fee", "subject": "billing"})
    drain(server.url, input="theirs", label_field="subject")
    assert [each["fields"] != {} for each in desk.examples()] == [True] * 6 + [False]


@pytest.mark.parametrize("name", ["Summary", "subject", "title", None])
def test_later_files_may_lack_it_or_spell_it_otherwise(desk, cli, tmp_path, name):
    later = export(tmp_path / "later.csv", LATER, ("Issue key", name, *HEADER[2:]))
    assert len(cli.lines("predict", "--file", later)) == 2
    assert len(cli("send", "--file", later).stdout.split()) == 2
    assert desk.evaluate(later)["file_rows"] == 2
    assert desk.rebuild(test=later)["comparison"]["test_rows"] == 2
    desk.seed(later)
    fields = {each["text"]: each["fields"] for each in desk.examples()}
    assert fields[LATER[0][2]] == ({"Summary": LATER[0][1]} if name else {})


def test_rows_are_the_same_with_it_and_without(desk, models, tmp_path, file):
    bare = export(tmp_path / "bare.csv", header=NO_SUMMARY)
    assert desk.evaluate(bare)["learned_rows"] == 6
    assert desk.seed(bare)["new"] == 0
    for each in (file, bare):
        models("waits").seed(each, unlabelled=True)
    status = models("waits").status()
    assert (status["backlog"], status["settings"]["fields"]) == (6, ("Summary",))


def test_no_row_fails_for_its_sake(models, tmp_path):
    runs_on = "subject,label,text\nRefund is due,a,one, two\nParcel is late,b,three\n"
    report = models().seed(write(tmp_path / "a.csv", runs_on))
    assert (report["learned"], report["files"][0]["columns"]["fields"]) == (2, "subject")
    odd = [{"subject": each, "text": f"text {n}", "label": "a"} for n, each in enumerate([{}, "x"])]
    assert models().seed(write(tmp_path / "a.json", orjson.dumps(odd)))["learned"] == 2


def test_an_example_without_it_is_forgotten_exactly(desk, client, tmp_path):
    before = word_counts(client)
    desk.learn(id="bare", text="my crate is somewhere else", label="shipping")
    assert "Summary:crate" in [each["feature"] for each in desk.explain("crate")["evidence"]]
    desk.rebuild()
    desk.forget("bare")
    assert (word_counts(client), desk.check()) == (before, [])
    desk.export_to(tmp_path / "backup")
    desk.import_from(tmp_path / "backup", replace=True)
    assert desk.predict("hello", fields={"subject": "courier"}).label == "shipping"


def test_holdout_and_tune_judge_the_model_that_seed_would_make(cli, models, tmp_path):
    rows = [
        (n, f"{word} trouble number {n}", "please help", label)
        for n in range(20)
        for word, label in (("refund", "billing"), ("parcel", "shipping"))
    ]
    file = export(tmp_path / "a.csv", rows, (None, "Summary", "text", "label"))
    assert cli.json("evaluate", file, "--holdout", 0.3)["accuracy"] == 1
    assert cli.json("evaluate", file, "--holdout", 0.3, "--field", "")["accuracy"] == 0.5
    test = write(tmp_path / "b.csv", table([("refund", "billing")]))
    assert models().tune(file, test=test, alphas=[], semantic=False)["best"]["accuracy"] == 1
    cli(*shlex.split(models().tune(file, alphas=[], semantic=False)["command"])[1:])
    assert cli.json("seed", file)["files"][0]["columns"]["fields"] == "Summary"


def test_tune_says_when_its_command_would_hide_the_text(models, tmp_path):
    file = export(tmp_path / "a.csv", header=(None, "Summary", "Ticket Description", "label"))
    (warning,) = models().tune(file, alphas=[], semantic=False, shuffle=True)["warnings"]
    assert "--text-column 'Ticket Description'" in warning


def test_real_tickets_gain_by_it_and_lose_nothing_without(models, data, tmp_path):
    with (data / "jira" / "nexus.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    early = write(tmp_path / "early.csv", table(rows[:812], header))
    later = export(tmp_path / "later.csv", rows[812:], header)
    bare = export(tmp_path / "bare.csv", rows[812:], [None, None, None, *header[3:]])
    models().seed(early)
    models("plain").seed(early, fields=[])
    plain = models("plain").evaluate(later)["accuracy"]
    assert models().evaluate(later)["accuracy"] > plain + 0.1
    assert models().evaluate(bare)["accuracy"] >= plain - 0.01
