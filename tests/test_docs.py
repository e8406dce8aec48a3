"""The manual's examples run, and it leaves no command or flag out."""

import doctest
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main

import bayestream
import bayestream.files
from bayestream_cli.app import app
from tests.support.data import ROOT
from tests.support.models import drain
from tests.support.streams import WorkerProcess, dead_letters, predictions

PAGES = [
    *(ROOT / name for name in ("README.md", "CHANGELOG.md", "CONTRIBUTING.md")),
    *sorted((ROOT / "docs").rglob("*.md")),
]
# These need a server of their own: see test_connect_guide.py and web/test_guide.py.
RUN_ELSEWHERE = ("docs/guides/connect.md", "docs/guides/route-tickets.md")
STOP_BACKGROUND_JOB = """trap '[ -z "$!" ] || { kill $!; wait; }' EXIT\n"""
LOOSE = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def blocks(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    assert found
    return "\n".join(found)


def session(page):
    """Each command, with the output that the page shows."""
    for example in re.split(r"^\$ ", blocks(page, "console"), flags=re.M)[1:]:
        command, wanted = re.fullmatch(r"(.*\n(?:> .*\n)*)((?s:.*))", example).groups()
        yield command.replace("\n> ", "\n"), wanted


def assert_session_runs(page, folder):
    examples = list(session(page))
    script = "printf '\\0'\n".join(command for command, _ in examples)  # One shell for all.
    shell = ["sh", "-ec", STOP_BACKGROUND_JOB + script]
    outputs = subprocess.check_output(shell, text=True, cwd=folder).split("\0")
    for (command, wanted), shown in zip(examples, outputs, strict=True):
        assert doctest.OutputChecker().check_output(wanted, shown, LOOSE), (command, shown)


def pages_with_commands():
    names = [str(page.relative_to(ROOT)) for page in PAGES if "```console" in page.read_text()]
    return [name for name in names if name not in RUN_ELSEWHERE]


@pytest.mark.parametrize("page", pages_with_commands())
def test_commands(page, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    monkeypatch.setenv("BAYESTREAM_IDLE_SECONDS", "3")
    assert_session_runs(page, tmp_path)


@pytest.mark.parametrize("page", ["README.md", "docs/reference/python.md"])
def test_python_examples(page, server, monkeypatch):
    monkeypatch.setenv("BAYESTREAM_URL", server.url)
    examples = doctest.DocTestParser().get_doctest(blocks(page, "pycon"), {}, page, None, 0)
    with WorkerProcess(server.url, "-m", "tickets"):
        assert doctest.DocTestRunner(optionflags=LOOSE).run(examples).failed == 0


@pytest.mark.parametrize("page", ["README.md", "docs/reference/messages.md"])
def test_producer_examples(page, server, client):
    for line in filter(None, blocks(page, "redis").splitlines()):
        client.execute_command(*shlex.split(line))
    drain(server.url)
    assert predictions(client)
    assert not dead_letters(client)


def commands(group, path=""):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{name} ")
        else:
            yield path + name, command


def test_every_command_and_flag_is_documented():
    manual = "".join(page.read_text() for page in PAGES)
    for name, command in commands(typer.main.get_command(app)):
        assert f"`{name}" in (ROOT / "docs/reference/commands.md").read_text()
        assert f"Example: bayestream {name}" in command.help
        flags = [each.opts[0] for each in command.params if each.opts[0].startswith("--")]
        assert not [flag for flag in flags if not re.search(flag + r"\b(?!-)", manual)], name


def test_every_public_name_is_documented():
    methods = [name for name in dir(bayestream.Model) if name[0] != "_"]
    manual = (ROOT / "docs/reference/python.md").read_text()
    names = [*bayestream.__all__, *bayestream.files.__all__, *methods]
    assert not [name for name in names if not re.search(f"`{name}[`(]", manual)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text()):
        linked = page.parent / (target or page.name)
        assert linked.exists()
        if anchor:
            headings = re.findall("^#+ (.*)", linked.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
