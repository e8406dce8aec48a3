"""The examples of docs/guides/connect.md run, with the real Node client and the real FastStream."""

import asyncio
import os
import re
import runpy
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from bayestream import open_model
from tests.support import need
from tests.support.servers import RedisServer
from tests.support.streams import WorkerProcess, key
from tests.test_docs import assert_session_runs, blocks

GUIDE = "docs/guides/connect.md"
NODE_CLIENT = "redis@6.4.0"


@pytest.fixture
def own(monkeypatch):
    """A server on which the guide's first steps have been taken."""
    with RedisServer(tcp=True) as server:
        monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
        for name in ("REDIS_URL", "BAYESTREAM_URL"):
            monkeypatch.setenv(name, server.url)
        monkeypatch.setenv("BAYESTREAM_MODEL", "tickets")
        subprocess.run(
            ["sh", "-ec", blocks(GUIDE, "sh").replace("bayestream worker &", "")], check=True
        )
        yield server


def test_node(own, tmp_path):
    need(shutil.which("npm"), "Node is not installed")
    install = [
        "npm",
        "install",
        "--prefix",
        tmp_path,
        "--ignore-scripts",
        "--no-audit",
        NODE_CLIENT,
    ]
    need(not subprocess.run(install).returncode, "Node's Redis client could not be installed")
    (tmp_path / "service.mjs").write_text(program := blocks(GUIDE, "js"))
    with WorkerProcess(own.url, "-m", "tickets"):
        shown = subprocess.check_output(["node", tmp_path / "service.mjs"], text=True, timeout=120)
    assert shown.splitlines() == re.findall(r"^console\.log.* // (.*)", program, re.M) != []
    assert not own.client.exists(key("out", "tickets"))


def test_faststream(own, tmp_path):
    from faststream import TestApp
    from faststream.redis import StreamSub

    (tmp_path / "service.py").write_text(blocks(GUIDE, "python"))
    service, routed = runpy.run_path(tmp_path / "service.py"), asyncio.Queue()
    broker = service["broker"]

    @broker.subscriber(stream=StreamSub("routed", last_id="0"))
    async def collect(id: str, team: str):
        routed.put_nowait(team)

    async def team_of(ticket):
        await broker.publish({"id": ticket, "text": "charged twice"}, stream="opened")
        return await routed.get()

    async def scenario():
        async with asyncio.timeout(120), TestApp(service["app"]):
            # Its subscribers start from the newest entry, so they must be reading first.
            while sum(each["cmd"] == "xread" for each in own.client.client_list()) < 3:
                await asyncio.sleep(0.05)
            assert await team_of("t1") == "billing"
            move = {
                "id": "t1",
                "team": "refunds",
                "agent": "ann",
                "time": datetime.now(UTC).isoformat(),
            }
            await broker.publish(move, stream="moved")
            while len(model.labels()) < 3:
                await asyncio.sleep(0.05)
            assert await team_of("t2") == "refunds"

    with WorkerProcess(own.url, "-m", "tickets"), open_model() as model:
        asyncio.run(scenario())
        assert model.history("t1")[0]["by"] == "ann"


def test_an_existing_stream(own, tmp_path):
    need(shutil.which("redis-cli"), "redis-cli is not installed")
    assert_session_runs(GUIDE, tmp_path)
