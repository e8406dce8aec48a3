"""A rebuild with new settings is compared first, and can be taken back."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from bayestream import InvalidInput
from tests.support import labelling as person
from tests.test_labelling import SUBJECTS, tickets

TABLE = {key: row for label in SUBJECTS for key, row in tickets(label, 30).items()}
WORSE = ("--token-pattern", "my|gift|parcel")


@pytest.fixture
def model(model):
    person.seed_rows(model, TABLE)
    return model


def test_a_clearly_worse_model_is_asked_about(model, cli):
    before = model.configure()
    refusal = cli("rebuild", *WORSE, code=2).stderr
    assert all(words in refusal for words in ("clearly worse", "95% interval", "pass --yes"))
    cli("rebuild", *WORSE, input="n\n", code=1)
    assert model.configure() == before
    assert "to go back: bayestream rebuild" in cli("rebuild", *WORSE, input="y\n").stdout
    assert model.configure() != before


def test_one_that_is_as_good_or_the_same_is_not(model, cli):
    assert cli.json("rebuild", "--keep-case")["comparison"]["is_worse"] is False
    report = cli.json("rebuild")
    assert (report["comparison"], report["back"]) == (None, None)


def test_the_library_warns_unless_it_is_told_what_to_do(model, caplog):
    def refuse(comparison):
        raise RuntimeError(comparison["gain"])

    with pytest.raises(RuntimeError, match=r"-0\."):
        model.rebuild(token_pattern=WORSE[1], if_worse=refuse)
    assert model.configure().token_pattern is None
    assert model.rebuild(token_pattern=WORSE[1])["comparison"]["is_worse"]
    assert "takes the accuracy from" in caplog.text


def test_a_test_file_is_used_if_it_was_not_learned(model, cli, tmp_path):
    def written(table):
        (tmp_path / "t.csv").write_text("a,b\n" + "".join(f"{t},{x}\n" for t, x in table.values()))
        return tmp_path / "t.csv"

    test = written(tickets("billing", 25, "t") | tickets("technical", 25, "t"))
    flags = ("--test", test, "--text-column", "a", "--label-column", "b")
    comparison = cli.json("rebuild", *WORSE, *flags, "--dry-run")["comparison"]
    assert (comparison["train_rows"], comparison["test_rows"]) == (120, 50)
    assert (comparison["old"]["accuracy"], comparison["is_worse"]) == (1, True)
    with pytest.raises(InvalidInput, match="has learned every row"):
        model.rebuild(test=written(TABLE), text_column="a", label_column="b")
    with pytest.raises(InvalidInput, match="--label says how to read a file"):
        model.rebuild(label="a,b")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"alpha": 0.3}, {"kind": "boosted", "keep_case": True, "fields": ["a b"]}),
        (
            {"stop_words": ["it's", "my"], "attributes": ["x", "y"]},
            {"stop_words": [], "attributes": []},
        ),
        (
            {"token_pattern": r"\w+ ?", "keep_case": True},
            {"token_pattern": None, "keep_case": False},
        ),
        (
            {},
            {
                "alpha": 1,
                "min_confidence": 0.5,
                "label_confidence": {"billing": 0.9},
                "labels": [*SUBJECTS],
            },
        ),
    ],
)
def test_the_printed_command_goes_back(models, server, tmp_path, old, new):
    (model := models("desk", **old)).learn_many(TABLE.values())
    before, back = model.configure(), model.rebuild(**new)["back"]
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "BAYESTREAM_URL": server.url}
    subprocess.run(back, shell=True, check=True, cwd=tmp_path, env=environment)
    assert model.configure() == before
