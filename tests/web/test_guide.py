"""The commands of docs/guides/route-tickets.md run, in one shell, and print what it shows."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from tests.support import need
from tests.support.web import WebServer
from tests.test_docs import LOOSE, session

GUIDES_ADDRESS = "http://127.0.0.1:8000"


def test_the_guide(tmp_path, monkeypatch):
    need(shutil.which("curl"), "curl is not installed")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    monkeypatch.setenv("BAYESTREAM_IDLE_SECONDS", "3")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    definitions, web = "", None
    with ExitStack() as running:
        for command, wanted in session("docs/guides/route-tickets.md"):
            script = definitions + command
            if command.endswith("&\n"):  # On a free port, in place of the guide's.
                shell = ["sh", "-c", f'{definitions}exec {command[:-2]} "$@"', "sh"]
                own = {k: v for k, v in os.environ.items() if k.startswith("BAYESTREAM_")}
                web = running.enter_context(WebServer(command=shell, **own))
                shown = web.log.replace(web.address, GUIDES_ADDRESS)
            elif re.match(r"export |\w+=|\w+\(\)", command):
                definitions = script.replace(GUIDES_ADDRESS, web.address) if web else script
                continue
            else:
                assert GUIDES_ADDRESS not in script
                shown = subprocess.check_output(script, shell=True, text=True, cwd=tmp_path)
            assert doctest.OutputChecker().check_output(wanted.strip(), shown.strip(), LOOSE), shown
