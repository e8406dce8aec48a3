import csv
import io
import signal
import subprocess
from xml.etree import ElementTree

import orjson
import pytest

from bayestream import __version__
from tests.support.models import SPAM_AND_HAM, documents, drain, teach
from tests.support.streams import COMMAND, labelled, xadd


@pytest.fixture
def taught(model):
    teach(model, SPAM_AND_HAM)
    return model


@pytest.fixture
def labelled_file(tmp_path):
    path = tmp_path / "labelled.csv"
    rows = [f"{words} n{n},{label}\n" for n in range(20) for words, label in SPAM_AND_HAM[:2]]
    path.write_text("text,label\n" + "".join(rows))
    return path


def test_version(cli):
    assert cli("--version").stdout == f"bayestream {__version__}\n"


def test_learn_prints_an_id_that_label_and_forget_take(model, cli):
    example_id = cli("learn", "spam", "win cash").stdout.strip()
    assert not cli("learn", "spam", "win cash", "--id", example_id).stderr
    assert cli("label", example_id, "ham").stderr == "new label: ham\n"
    assert documents(model) == {"ham": 1}
    cli("forget", example_id)
    assert "unknown" in cli("forget", example_id, code=2).stderr


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["learn", "spam", "  "], 2, "blank"),
        (["seed", "missing.csv"], 2, "cannot read missing.csv"),
        (["status", "-m", "a b"], 2, "not a model name"),
        (["status", "--url", "http://"], 2, "cannot understand"),
        (["forget", "--since", "yesterday"], 2, "cannot read the time"),
        (["create", "--kind", "boosted", "--alpha", "2"], 2, "alpha"),
        (["top"], 1, "no model named default"),
    ],
)
def test_a_failure_is_one_line_with_its_exit_code(cli, arguments, code, cause):
    result = cli(*arguments, code=code)
    (line,) = result.stderr.splitlines()
    assert cause in line
    assert not result.stdout


def test_stop_words_from_a_file(cli, tmp_path):
    words = tmp_path / "stop.txt"
    words.write_text("# nothing yet\n")
    assert "no stop words" in cli("create", "--stop-words", words, code=2).stderr
    words.write_bytes("\ufeffthe\r\ncafé, and\r\n".encode())
    assert cli.json("create", "--stop-words", words)["stop_words"] == ["and", "café", "the"]


def test_a_mistyped_model_is_named(cli):
    result = cli("predict", "hello", "-m", "tpyo", "--json")
    assert orjson.loads(result.stdout)["reason"] == "not_ready"
    assert "no model named tpyo" in result.stderr


def test_a_window_says_what_it_removes(taught, cli, labelled_file):
    assert "3 examples left the model" in cli("configure", "--window", 1).stderr
    assert "1 of the 2 labels" in cli("seed", labelled_file).stderr


def test_evaluate_names_a_label_whose_examples_are_gone(models, cli, labelled_file):
    model = models()
    teach(model, [(f"same words {n}", ("spam", "ham", "news")[n % 3]) for n in range(30)])
    for number in range(0, 30, 3):
        model.forget(f"e{number}")
    assert cli.json("evaluate", labelled_file)["unknown_labels"] == ["spam"]


def test_drop_asks_first(taught, cli):
    cli("drop", input="n\n", code=1)
    assert [each["model"] for each in cli.json("models")] == ["default"]
    cli("drop", input="y\n")
    assert cli.json("models") == []


def test_send_and_tail(taught, cli, server):
    cli("send", "cash prize", "--id", "m1", "--meta", "inbox 7")
    cli("send", "--id", "m1", "--label", "ham")
    drain(server.url)
    (answer,) = cli.lines("tail", "--from-start", "--timeout", 0)
    assert (answer["id"], answer["label"], answer["meta"]) == ("m1", "spam", "inbox 7")
    assert documents(taught) == {"spam": 2, "ham": 3}


def test_csv_keeps_order_and_defuses_formulas(model, cli, tmp_path):
    teach(model, [("win cash", "=cmd()"), ("lunch today", "ham")])
    (tmp_path / "f.csv").write_text("ref,text\n@z,lunch\n-7,cash\nq,zzqx\n")
    shown = cli("predict", "--file", tmp_path / "f.csv", "--format", "csv", "--id-column", "ref")
    header, *rows = csv.reader(io.StringIO(shown.stdout))
    assert header == ["id", "label", "'=cmd()", "ham"]
    assert [row[:2] for row in rows] == [["'@z", "ham"], ["-7", "'=cmd()"], ["q", ""]]
    assert float(rows[0][2]) + float(rows[0][3]) == pytest.approx(1)


def test_users_text_stays_text_in_a_terminal(model, cli, server, client, tmp_path):
    text, label = "win \x1b[2J cash", "[bold]\x1b]0;x\x07"
    teach(model, [(text, label), ("lunch today", "ham")])
    xadd(client, [{"text": text, "id": text}, {"op": text}])
    drain(server.url)
    (tmp_path / "f.csv").write_text(f"text,label\n{text},ham\nlunch,{label}\n")
    for command in (
        ["predict", text, "--explain"],
        ["status"],
        ["top"],
        ["evaluate", tmp_path / "f.csv", "--full"],
        ["tail", "--from-start", "--timeout", 0],
        ["dead", "list"],
        ["review"],
    ):
        shown = cli(*command).output
        assert "\\x1b" in shown, command
        assert not {"\x1b", "\x07"} & set(shown), command
    assert "[bold]" in cli("status").stdout


def test_review_goes_from_the_least_sure(taught, cli, server, client):
    texts = {"sure": "win cash now", "unsure": "now lunch at", "unknown": "zzqx"}
    xadd(client, [{"id": name, "text": text} for name, text in texts.items()])
    drain(server.url)
    assert [item["id"] for item in cli.lines("review")] == ["unknown", "unsure", "sure"]
    assert "labelled 2 of 3" in cli("review", input="onews\nsa").stdout
    assert documents(taught) == {"spam": 3, "ham": 2, "news": 1}
    assert [item["id"] for item in cli.lines("review")] == ["unsure"]


def test_watch_follows_live_quality(taught, server, client):
    command = [*COMMAND, "status", "--watch", "--json", "--url", server.url]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as watch:
        try:
            before = orjson.loads(watch.stdout.readline())["quality"]["scored"]
            xadd(client, labelled([("win cash", "spam")]))
            drain(server.url)
            scored = (orjson.loads(watch.stdout.readline())["quality"]["scored"] for _ in range(30))
            assert before + 1 in scored
        finally:
            watch.send_signal(signal.SIGINT)
    assert watch.returncode == 0


def test_a_holdout_is_stratified_and_touches_nothing(cli, client, labelled_file):
    report = cli.json("evaluate", labelled_file, "--holdout", 0.3)
    assert report["confusion"] == {"ham": {"ham": 6, "spam": 0}, "spam": {"ham": 0, "spam": 6}}
    assert not client.dbsize()


def test_plots(cli, labelled_file, tmp_path):
    labelled_file.write_text(labelled_file.read_text().replace("spam", "$a_^$"))
    cli("evaluate", labelled_file, "--holdout", 0.3, "--plot", tmp_path / "quality.png")
    assert (tmp_path / "quality.png").read_bytes().startswith(b"\x89PNG")
    cli("tune", labelled_file, "--plot", tmp_path / "alpha.svg")
    assert ElementTree.parse(tmp_path / "alpha.svg").getroot().tag.endswith("svg")
    assert "svg" in cli("tune", labelled_file, "--plot", "alpha.doc", code=2).stderr.lower()
