"""`import --replace` loses nothing unasked, and undoes no erase."""

import os
import subprocess
import sys

import pytest

from tests.support.models import documents, drain, expected_words
from tests.support.streams import word_counts, xadd
from tests.test_seeding_again import id_of, write
from tests.test_standing import is_anywhere, labels

ROWS = [(f"t{n}", f"ticket{n}x about word{n % 7}", "ab"[n % 2]) for n in range(200)]
JO = ("jo", "jo@example.com wants a refund", "a")


@pytest.fixture
def backup(model, tmp_path):
    model.seed(write(tmp_path / "export.csv", [*ROWS, JO]), id_column="ticket")
    model.export_to(tmp_path / "backup")
    return tmp_path / "backup"


@pytest.fixture
def corrected(model, backup):
    model.learn_many([{"id": f"t{n}", "label": "c"} for n in range(152)], by="ann")
    model.forget("t199")
    model.erase(containing="jo@example.com")
    return list(model.examples())


def test_it_asks_before_it_loses_corrections(model, backup, corrected, cli, client):
    assert "pass --yes" in cli("import", backup, "--replace", code=2).stderr
    asked = cli("import", backup, "--replace", input="n\n", code=1).stderr
    assert "loses 152 labels" in asked
    assert "--keep-later" in asked
    report = cli.json("import", backup, "--replace", "--dry-run")
    assert (report["later_labels"], report["later_forgets"], report["erased"]) == (152, 1, 1)
    assert list(model.examples()) == corrected
    cli("import", backup, "--replace", "--yes")
    assert labels(model) == {key: label for key, _, label in ROWS}


def test_it_does_not_ask_if_nothing_is_lost(model, backup, cli):
    model.erase(["jo"])
    assert "left out 1 erased message" in cli("import", backup, "--replace").stdout


@pytest.mark.parametrize("held_as", ["example", "prediction", "backlog row"])
def test_an_erase_outlives_every_import(model, tmp_path, client, kind, held_as):
    model.seed(write(tmp_path / "export.csv", ROWS), id_column="ticket")
    if held_as == "prediction":
        model.predict(JO[1], id="jo")
    else:
        model.seed(write(tmp_path / "jo.csv", [JO]), unlabelled=held_as != "example")
    model.export_to(tmp_path / "backup")
    model.erase(containing="jo@example.com")
    for _ in range(2):
        model.import_from(tmp_path / "backup", replace=True)
        assert not is_anywhere(client, "example.com")
    model.learn(id="jo", text=JO[1], label="a")
    assert word_counts(client) == expected_words([row[1:] for row in ROWS], kind)
    assert not model.check()


def test_an_id_that_was_used_again_outlives_it_too(model, backup):
    model.erase(["jo"])
    model.learn(id="jo", text="another person's message", label="b")
    for keep_later in (True, False):
        model.import_from(backup, replace=True, keep_later=keep_later)
        assert labels(model)["jo"] == "b"
        model.export_to(backup)


def test_keep_later_plays_labels_and_forgets_with_their_senders_and_times(
    model, backup, corrected, cli, client, kind
):
    history = model.history("t3")
    shown = cli("import", backup, "--replace", "--keep-later").stdout
    assert "played 153 later changes" in shown
    assert (list(model.examples()), model.history("t3")) == (corrected, history)
    assert word_counts(client) == expected_words([(e["text"], e["label"]) for e in corrected], kind)
    assert model.undo(by="ann")["restored"] == 152
    assert not model.check()


def test_a_copy_is_changed_and_then_promoted(model, models, backup, tmp_path):
    (trial := models("trial")).import_from(backup)
    model.label("t1", "a", by="ann")
    model.label("t2", "b", by="ann")
    model.predict(JO[1], id="jo")
    trial.rename_label("a", "billing")
    trial.label("t2", "other", by="bob")
    trial.forget("t3")
    trial.erase(["jo"])
    trial.rebuild(kind="classic")
    trial.export_to(tmp_path / "better")
    model.learn(id="new", text="a new ticket", label="a", by="ann")
    report = model.import_from(tmp_path / "better", replace=True, keep_later=True)
    assert (report["later_labels"], report["losses"]) == (2, [])
    assert labels(model) == labels(trial) | {"t1": "billing", "new": "billing"}
    assert (model.summary()["kind"], model.messages(["jo"])) == ("classic", [])


@pytest.mark.parametrize("change", ["removes a label", "sets a window"])
def test_what_the_copy_has_dropped_is_not_played_again(model, models, backup, tmp_path, change):
    (trial := models("trial")).import_from(backup)
    trial.remove_label("a") if change == "removes a label" else trial.configure(window=50)
    trial.export_to(tmp_path / "better")
    model.import_from(tmp_path / "better", replace=True, keep_later=True)
    assert labels(model) == labels(trial)


def test_an_undo_and_a_rename_since_the_export_are_followed(model, backup):
    model.label("t1", "a", by="macro")
    model.export_to(backup)
    model.undo(by="macro")
    model.rename_label("b", "bugs")
    model.label("t2", "bugs")
    model.import_from(backup, replace=True, keep_later=True)
    assert (labels(model)["t1"], labels(model)["t2"]) == ("b", "b")


def test_rows_that_were_played_do_not_count_twice(model, tmp_path):
    model.seed(write(tmp_path / "1.csv", ROWS[:100]))
    model.export_to(tmp_path / "backup")
    model.seed(write(tmp_path / "2.csv", ROWS[:150]))
    model.import_from(tmp_path / "backup", replace=True, keep_later=True)
    assert model.seed(write(tmp_path / "3.csv", ROWS))["learned"] == 50


@pytest.mark.parametrize("limit", [{"keep_text": False}, {"keep_examples": 0}])
def test_it_counts_what_it_cannot_play_or_erase_and_asks(model, cli, tmp_path, limit):
    model.configure(**limit)
    model.predict(JO[1], id="jo")
    model.learn_many([row[1:] for row in (*ROWS, JO)], ids=[row[0] for row in (*ROWS, JO)])
    model.export_to(path := tmp_path / "backup")
    model.learn_many([("later", "a"), ("later still", "b")])
    model.erase(["jo"])
    report = cli.json("import", path, "--replace", "--keep-later", "--dry-run")
    assert (report["not_played"], report["not_erased"]) == (2, int("keep_text" in limit))
    assert "cannot play 2" in cli("import", path, "--replace", "--keep-later", code=2).stderr


def test_a_label_that_the_imported_model_refuses_is_counted(model, backup):
    model.configure(labels=["a", "b"])
    model.export_to(backup)
    model.configure(labels=[])
    model.label("t1", "c")
    assert model.import_from(backup, replace=True, keep_later=True)["not_played"] == 1


@pytest.mark.parametrize("keep_later", [False, True])
def test_a_label_that_comes_meanwhile_is_not_lost(
    model, backup, server, client, monkeypatch, keep_later
):
    def label_and_go_on(*_):
        xadd(client, [{"id": "t1", "label": "c"}])
        drain(server.url)

    monkeypatch.setattr("bayestream.store.redis.predictions.restore", label_and_go_on)
    asked = []
    model.import_from(backup, replace=True, keep_later=keep_later, if_losing=asked.append)
    assert [each["later_labels"] for each in asked] == ([] if keep_later else [1])
    assert labels(model)["t1"] == ("c" if keep_later else "b")


def test_a_model_that_was_seeded_afresh_keeps_only_the_decisions(model, models, backup, tmp_path):
    model.label("t1", "c", by="ann")
    (fresh := models("fresh")).seed(write(tmp_path / "new.csv", ROWS[:10]), id_column="ticket")
    fresh.export_to(backup)
    assert model.import_from(backup, replace=True, keep_later=True)["later_labels"] == 1
    assert labels(model) == labels(fresh) | {"t1": "c"}


def test_a_dash_is_standard_output_and_input(model, models, backup, server, tmp_path):
    def run(*arguments, **options):
        command = [sys.executable, "-m", "bayestream_cli", *arguments]
        variables = os.environ | {"BAYESTREAM_URL": server.url}
        return subprocess.run(command, env=variables, cwd=tmp_path, capture_output=True, **options)

    exported = run("export", "-").stdout
    assert run("import", "-", "-m", "copy", input=exported).returncode == 0
    assert not (tmp_path / "-").exists()
    assert documents(models("copy")) == documents(model)
    assert b"standard input is not a whole" in run("import", "-", "-m", "x", input=b"hi").stderr
    model.label("t1", "c")
    assert b"pass --yes" in run("import", "-", "--replace", input=exported).stderr


def test_later_labels_are_played_over_a_model_of_another_form(model, models, backup):
    (trial := models("trial")).import_from(backup)
    trial.rebuild(multi_label=True, kind="boosted")
    trial.export_to(backup)
    model.label("t1", "c", by="ann")
    assert not model.import_from(backup, replace=True, keep_later=True)["losses"]
    assert (labels(model)["t1"], labels(model)["t2"]) == (["c"], ["a"])
    assert not model.check()


def test_corrections_that_are_no_longer_kept_are_counted(model, tmp_path):
    model.configure(keep_examples=100)
    model.seed(write(tmp_path / "export.csv", ROWS[:100]), id_column="ticket")
    model.export_to(path := tmp_path / "backup")
    model.learn_many([{"id": f"t{n}", "label": "c"} for n in range(30)])
    model.learn_many([row[1:] for row in ROWS[100:]])
    report = model.import_from(path, replace=True, keep_later=True, dry_run=True)
    assert (report["later_labels"], report["not_played"]) == (130, 30)


def test_it_asks_before_it_brings_back_a_label_that_was_removed(model, backup):
    model.remove_label("b")
    assert model.import_from(backup, replace=True, keep_later=True)["not_played"] == 100


def test_rows_without_ids_are_known_in_a_model_that_was_seeded_afresh(model, models, tmp_path):
    model.seed(write(tmp_path / "1.csv", ROWS[:10]))
    model.label(id_of(model, "ticket1x"), "c")
    model.forget(id_of(model, "ticket2x"))
    (fresh := models("fresh")).seed(write(tmp_path / "2.csv", ROWS[:20]))
    fresh.export_to(tmp_path / "backup")
    model.import_from(tmp_path / "backup", replace=True, keep_later=True)
    assert model.seed(write(tmp_path / "3.csv", ROWS[:20]))["learned"] == 0
    assert documents(model) == {"a": 9, "b": 9, "c": 1}


def test_a_file_that_a_fresh_model_lacks_can_be_seeded_again(model, models, backup, tmp_path):
    fixes = write(tmp_path / "fixes.csv", [(*ROWS[1][:2], "c")])
    model.seed(fixes)
    (fresh := models("fresh")).seed(tmp_path / "export.csv", id_column="ticket")
    fresh.export_to(backup)
    model.import_from(backup, replace=True, keep_later=True)
    model.seed(fixes)
    assert labels(model)["t1"] == "c"
