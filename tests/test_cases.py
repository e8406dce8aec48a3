"""Small inputs that other classifiers get wrong, through the commands."""

import os
import pty
import subprocess

import pytest

from tests.reading import CASES
from tests.support.models import documents
from tests.support.streams import COMMAND, clean_environment

NESTED = ("--text-column", "data.text", "--label-column", "annotations.result.value.choices")


@pytest.mark.parametrize(
    ("name", "flags", "labels"),
    [
        ("fasttext.txt", (), {"spam": 2, "ham": 1}),
        ("list-label.jsonl", (), {"spam": 1, "ham": 1}),
        ("nested-json.json", NESTED, {"Positive": 1, "Negative": 1}),
        ("nan-in-json.jsonl", (), {"spam": 1, "ham": 1}),
        ("binary-format.parquet", (), {"spam": 1, "ham": 1}),
        ("stray-nul/tickets.csv", (), {"billing": 3, "technical": 3}),
    ],
)
def test_files_that_are_read(cli, name, flags, labels):
    assert cli.json("seed", CASES / name, *flags)["labels"] == labels


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("wrong-label-column.csv", ["'Category'", "'Labels'", "--label-column"]),
        ("arff.arff", ["ARFF"]),
        ("folder-level/Junk", ["--label"]),
    ],
)
def test_with_no_terminal_a_doubt_stops_it(cli, models, name, words):
    refusal = cli("seed", CASES / name, code=2).stderr
    assert [word for word in words if word not in refusal] == []
    assert not models().exists()


def on_a_terminal(url, keys, *arguments):
    """Types the keys once a question is on the screen."""
    ours, theirs = pty.openpty()
    command = [*COMMAND, *arguments, "--url", url]
    screens = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen(command, env=clean_environment(), **screens) as process:
        os.close(theirs)
        with open(ours, "r+b", buffering=0) as terminal:
            shown = b""
            try:
                while b"Which:" not in shown:
                    shown += terminal.read(1000)
                terminal.write(keys)
                while more := terminal.read(1000):
                    shown += more
            except OSError:  # The command has ended.
                pass
            return process.wait(), shown.decode()


@pytest.mark.parametrize(
    ("name", "choice", "keys", "labels"),
    [
        ("wrong-label-column.csv", "[1] Category", b"9\n1\n", {"Food": 1, "Car": 1, "Travel": 1}),
        ("folder-level/Junk", "Junk", b"1\n", {"Junk": 2}),
        ("wrong-label-column.csv", "[2] Labels", b"\x04", {}),
    ],
)
def test_on_a_terminal_it_asks(server, models, name, choice, keys, labels):
    code, shown = on_a_terminal(server.url, keys, "seed", CASES / name)
    assert choice in shown
    assert "Traceback" not in shown
    assert (code == 0, documents(models())) == (bool(labels), labels)


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("glued-words", "food"),
        ("host-names", "spam"),
        ("lookalike-letters", "spam"),
        ("small-capitals", "spam"),
        ("stray-marks", "spam"),
        ("missing-accents", "refund"),
        ("turkish-capitals", "cancel"),
        ("html-inside-words", "spam"),
        ("spaced-letters", "spam"),
        ("digits-for-letters", "spam"),
        ("encoded-mail", "spam"),
    ],
)
def test_probes(cli, name, label):
    cli("seed", CASES / name / ("mail" if name == "encoded-mail" else "train.csv"))
    assert cli.json("predict", "--file", CASES / name / "probe.txt")["label"] == label
