"""Only the embedded server needs Unix. These run in a process that lacks what Windows lacks."""

import csv
import io
import signal
import socket
import subprocess
import sys

import httpx
import pytest

from bayestream import open_model
from bayestream_web.app import _listen
from tests.support.data import ROOT
from tests.support.encoders import tiny_encoder
from tests.support.servers import RedisServer, eventually
from tests.support.streams import WorkerProcess, clean_environment
from tests.support.web import WebServer

PYTHON = [
    *(sys.executable, "-P", "-X", "warn_default_encoding"),
    ROOT / "tests/support/like_windows.py",
]
# A file that is opened with no encoding is read as cp1252 there.
STRICTLY = """import warnings
warnings.filterwarnings("ignore", "", EncodingWarning)
warnings.filterwarnings("error", "", EncodingWarning, "bayestream")
"""
COMMAND = [*PYTHON, STRICTLY + "from bayestream_cli.__main__ import main; main()"]
TICKETS = 'text,label\n"cash 退款\r\nnow",money\nsoup for lunch,food\n'.encode()
BAD_FAR_DOWN = TICKETS + b"more cash,money\n" * 6000 + b"a long label," + b"x" * 999


@pytest.fixture(scope="module")
def _tcp_server():
    with RedisServer(tcp=True) as server:
        yield server


@pytest.fixture
def url(_tcp_server):
    _tcp_server.client.flushall()
    return _tcp_server.url


def run(*command, code=0, input=b"", **variables):
    environment = clean_environment(**variables)
    done = subprocess.run(command, input=input, capture_output=True, env=environment, timeout=60)
    assert done.returncode == code, done.stderr.decode()
    return (done.stderr if code else done.stdout).decode()


def test_every_module_loads_and_the_library_and_the_estimator_work(url, tmp_path):
    program = f"""
import asyncio, importlib, pkgutil
import bayestream, bayestream_cli, bayestream_web
from bayestream import aio
from bayestream.sklearn import BayestreamClassifier

for package in (bayestream, bayestream_cli, bayestream_web):
    for module in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
        if not module.name.endswith((".embedded", "connection.supervisor")):
            importlib.import_module(module.name)

print(*BayestreamClassifier().fit(["cash", "soup"], ["money", "food"]).predict(["soup"]))
with bayestream.open_model(url={url!r}) as model:
    model.create(encoder={tiny_encoder(tmp_path)!r})
    model.learn_many([("cash refund " * 50, "money"), ("soup bread " * 50, "food")] * 5)
    model.export_to({str(tmp_path / "copy")!r})
    model.import_from({str(tmp_path / "copy")!r}, replace=True)

async def ask():
    async with aio.open_model(url={url!r}) as model:
        print((await model.predict("coins")).label)

asyncio.run(ask())"""
    assert run(*PYTHON, STRICTLY + program).split() == ["food", "money"]


def test_a_text_goes_in_by_a_pipe_and_comes_out_unchanged(url):
    run(*COMMAND, "seed", "-", "--url", url, input=TICKETS)
    written = run(*COMMAND, "examples", "--url", url)
    with open_model(url=url) as model:
        texts = {each["text"] for each in model.examples()}
    assert {row["text"] for row in csv.DictReader(io.StringIO(written, newline=""))} == texts
    assert "cash 退款\nnow" in texts


def test_a_bad_row_in_a_pipe_is_named(url):
    said = run(*COMMAND, "seed", "-", "--url", url, input=BAD_FAR_DOWN, code=2)
    assert "line 6005: label has 999 bytes" in said


def test_a_worker_answers_and_stops_at_ctrl_c(url):
    with open_model(url=url) as model, WorkerProcess(url, command=COMMAND) as worker:
        eventually(lambda: "consuming" in worker.log or worker.poll() is not None)
        assert worker.poll() is None, worker.log
        model.learn_many([("cash", "money"), ("soup", "food")])
        assert model.ask("cash", timeout=60).label == "money"
        worker.send_signal(signal.SIGINT)
        assert worker.wait(30) == 0


def test_serve_keeps_a_token_and_serves_the_page_and_uploads(url, tmp_path):
    with (
        WebServer("serve", "--url", url, command=COMMAND, BAYESTREAM_HOME=tmp_path) as web,
        httpx.Client(base_url=web.address, trust_env=False, timeout=60) as http,
    ):
        assert (tmp_path / "token").read_text().strip() == web.token
        http.headers["Authorization"] = f"Bearer {web.token}"
        assert http.get("/static/main.js").headers["content-type"].startswith("text/javascript")
        seed = "/v1/models/default/seed?name=a.csv"
        for refused in ("&text_column=none", "&id_column=none", "&encoding=ascii"):
            assert http.post(seed + refused, content=TICKETS).status_code == 422, web.log
        assert "label has 999 bytes" in http.post(seed, content=BAD_FAR_DOWN).text, web.log
        assert http.post(seed, content=TICKETS).status_code == 200, web.log
        answer = http.post("/v1/models/default/predict", json={"text": "cash"})
        assert answer.json()["label"] == "money"
        web.send_signal(signal.SIGINT)
        assert web.wait(30) == 0


@pytest.mark.parametrize(
    ("arguments", "code", "remedy"),
    [
        (["predict", "cash"], 3, "set BAYESTREAM_URL"),
        (["demo"], 3, "run them in WSL"),
        (["status", "--url", "unix:///nowhere/redis.sock"], 2, "use redis://host:port"),
    ],
)
def test_what_needs_unix_says_what_to_do(tmp_path, arguments, code, remedy):
    (said,) = run(*COMMAND, *arguments, code=code, BAYESTREAM_HOME=tmp_path).splitlines()
    assert "Windows" in said
    assert remedy in said


def test_a_reply_is_not_held_back_without_uvloop():
    with (
        _listen("127.0.0.1", 0) as listener,
        socket.create_connection(listener.getsockname()),
        listener.accept()[0] as accepted,
    ):
        assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def test_a_text_is_not_taken_for_a_variable(url):
    as_typer_sees_it = """import os, types, typer.core
typer.core.os = types.SimpleNamespace(**vars(os) | {"name": "nt"})
"""
    run(*PYTHON, as_typer_sees_it + COMMAND[-1], "learn", "spam", "$PATH", "--url", url)
    with open_model(url=url) as model:
        assert [each["text"] for each in model.examples()] == ["$PATH"]
