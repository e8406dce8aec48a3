"""The code of the last release, out of git, to run beside today's."""

import subprocess
import sys
import tempfile
from functools import cache

from tests.support.data import ROOT

RELEASE = "7273962"


@cache
def _folder():
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
    if archive.returncode:
        return None
    folder = tempfile.TemporaryDirectory()
    subprocess.run(["tar", "-x", "-C", folder.name], input=archive.stdout, check=True)
    return folder


def released_command():
    """None outside a git checkout."""
    if not (ROOT / ".git").exists() or not _folder():
        return None
    roots = [f"{_folder().name}/{root}" for root in ("worker", "cli")]
    start = f"import sys; sys.path[:0] = {roots}; from bayestream_cli.__main__ import main; main()"
    return [sys.executable, "-c", start]
