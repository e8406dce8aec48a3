"""What is dropped is gone from the embedded server's files too."""

import subprocess

import pytest

from bayestream import UnknownModel, open_model
from tests.conftest import Cli
from tests.support.models import store_of
from tests.support.streams import COMMAND, clean_environment
from tests.support.web import WebServer
from tests.test_erase import MARKER
from tests.web.common import client_of


@pytest.fixture
def embedded(tmp_path):
    with open_model() as model, open_model("other") as other:
        other.learn(text="an innocent text", label="ham")
        model.learn(text=f"from {MARKER}", label="ham", id="a")
        model.send(f"{MARKER} waits")
        assert is_in_files(tmp_path)
        yield model
        assert [each["text"] for each in other.examples()] == ["an innocent text"]


def is_in_files(tmp_path):
    files = [path for path in (tmp_path / "home").rglob("*") if path.is_file()]
    return any(MARKER.encode() in path.read_bytes() for path in files)


def interrupt_a_drop(model):
    """It has deleted the keys, and got no further."""
    store_of(model).drop()


def test_no_file_has_a_text(embedded, tmp_path, caplog):
    assert embedded.drop() is True
    assert not is_in_files(tmp_path)
    assert "out of reach" not in caplog.text
    assert embedded.drop() is False
    with pytest.raises(UnknownModel):
        embedded.erase(containing=MARKER)


@pytest.mark.parametrize(
    "line", ["drop --yes", f"erase --containing {MARKER}", "erase a --yes", "erase"]
)
def test_a_command_finishes_an_interrupted_drop(embedded, tmp_path, line):
    interrupt_a_drop(embedded)
    cli = Cli(None)
    cli("erase", "--containing", MARKER, "-m", "mistyped", code=1)
    cli(*line.split(), input="y\n")
    assert not is_in_files(tmp_path)
    assert not embedded.exists()


def test_a_model_that_had_only_streams(tmp_path):
    with open_model() as model:
        model.send(MARKER)
        interrupt_a_drop(model)
        model.erase(containing=MARKER)
        assert not is_in_files(tmp_path)


@pytest.mark.parametrize("way", ["drop", "drop again", "erase"])
def test_over_http(embedded, tmp_path, way):
    with (
        WebServer("serve", "--no-token", BAYESTREAM_HOME=tmp_path / "home") as web,
        client_of(web, "/v1/models") as http,
    ):
        if way != "drop":
            interrupt_a_drop(embedded)
        if way == "erase":
            assert http.post("default/erase", json={"containing": MARKER}).status_code == 200
        else:
            reply = http.delete("default?confirm=default")
            assert (reply.status_code, reply.headers.get("Out-Of-Reach")) == (204, None)
        assert not is_in_files(tmp_path)
        assert http.delete("default?confirm=default").status_code == 404


def test_no_file_has_a_text_once_the_model_keeps_none(tmp_path):
    with open_model() as model:
        model.learn(text=f"{MARKER} {MARKER}", label="ham")
        model.configure(keep_text=False)
    files = (tmp_path / "home" / "appendonlydir").iterdir()
    assert not any(f"{MARKER} {MARKER}".encode() in path.read_bytes() for path in files)


def test_for_another_server_it_says_what_is_left(models, server):
    models().learn(text=MARKER, label="ham")
    command = [*COMMAND, "drop", "--yes", "--url", server.url]
    done = subprocess.run(command, capture_output=True, text=True, env=clean_environment())
    assert done.stdout == "dropped default\n"
    assert done.stderr.startswith("out of reach: the server's files")
