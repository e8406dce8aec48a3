"""The code of each release, out of git, to run beside today's."""

import os
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import orjson

from tests.support import need
from tests.support.data import ROOT

FORMAT_1, FORMAT_2, FORMAT_3 = "7273962", "a38994e", "65d6661"
LATEST = FORMAT_3


@cache
def _unpacked(release):
    archive = subprocess.run(["git", "archive", release], cwd=ROOT, capture_output=True)
    if archive.returncode:
        return None
    folder = tempfile.TemporaryDirectory()
    subprocess.run(["tar", "-x", "-C", folder.name], input=archive.stdout, check=True)
    return folder


def checkout(release=LATEST):
    """None outside a git checkout."""
    return (
        Path(folder.name) if (ROOT / ".git").exists() and (folder := _unpacked(release)) else None
    )


def _roots(release):
    return [str(checkout(release) / root) for root in ("worker", "cli", "web")]


def released_command(release=LATEST):
    """None outside a git checkout."""
    if not checkout(release):
        return None
    start = "from bayestream_cli.__main__ import main; main()"
    return [sys.executable, "-c", f"import sys; sys.path[:0] = {_roots(release)}; {start}"]


def as_released(function, *arguments, release=LATEST):
    """What this function of the tests returns when it runs on a release's code."""
    need(checkout(release), "not a git checkout")
    program = (
        f"import bayestream, orjson, {function.__module__} as module\n"
        f"assert bayestream.__file__.startswith({str(checkout(release))!r})\n"
        f"print(orjson.dumps(module.{function.__name__}(*{arguments!r})).decode())"
    )
    variables = {"PYTHONPATH": os.pathsep.join(_roots(release)), "ORT_DISABLE_TELEMETRY": "1"}
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=ROOT, env=os.environ | variables, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    return orjson.loads(done.stdout)


def run_released(release, *arguments):
    need(checkout(release), "not a git checkout")
    command = [*released_command(release), *map(str, arguments)]
    done = subprocess.run(
        command, env=os.environ | {"ORT_DISABLE_TELEMETRY": "1"}, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
