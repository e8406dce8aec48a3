"""What people do to a model while it serves: real commands, killed at times, and run again."""

import subprocess
import sys
import time
from collections import Counter
from itertools import count

from tests.support.streams import clean_environment
from tests.support.traffic import random_text

# The commands say when they have loaded, so that a kill meets their work. A killed command's lease
# is short, so that the next one need not wait long.
_PROGRAM = """
import sys
from bayestream.store.redis import lease
from bayestream_cli import app
from bayestream_cli.__main__ import main
lease._MILLISECONDS = 2000
print(flush=True)
main()
"""
# What a command may say when Redis restarts or fills up under it.
_FAULTS = ("cannot use Redis", "maxmemory", "lost sight", "kept model")


class Chores:
    """Each leaves a result that does not depend on how it interleaves with the traffic."""

    ALL = (
        "export",
        "check",
        "seed",
        "configure",
        "undo",
        "rename",
        "merge",
        "remove",
        "erase",
        "rebuild",
    )

    def __init__(self, url, folder, traffic, chance):
        self._url, self._folder, self._traffic, self._chance = url, folder, traffic, chance
        self._numbers = count()
        self.done, self.kills = Counter(), 0

    def _run(self, *arguments, kill=True, done_if=None):
        """`done_if` is what it says when an interrupted run had already done the job."""
        command = [sys.executable, "-c", _PROGRAM, *map(str, arguments), "--url", self._url]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        for attempt in count():
            with subprocess.Popen(command, env=clean_environment(), **pipes) as process:
                if kill and not attempt:
                    process.stdout.readline()
                    time.sleep(self._chance.uniform(0.05, 0.4))
                    process.kill()
                error = process.communicate()[1]
            self.kills += process.returncode < 0
            if not process.returncode or (attempt and done_if and done_if in error):
                return
            assert process.returncode < 0 or any(fault in error for fault in _FAULTS), (
                arguments,
                error,
            )

    def _seed(self, labels, *flags, name=None, kill=False):
        """Returns the rows, whose ids begin with `name`."""
        name = name or f"file{next(self._numbers)}"
        others = self._chance.choices("abcde", k=600)
        chosen = zip(self._chance.choices(labels, k=600), others, strict=True)
        sets = [sorted({*pair}) if self._traffic.has_sets else pair[:1] for pair in chosen]
        rows = [(random_text(self._chance, each), each) for each in sets]
        path = self._folder / f"{name}.csv"
        lines = (f"{name}-{n},{text},{';'.join(each)}\n" for n, (text, each) in enumerate(rows))
        path.write_text("id,text,label\n" + "".join(lines))
        flags += ("--label-separator", ";") * self._traffic.has_sets
        self._run("seed", path, "--id-column", "id", *flags, kill=kill)
        return rows

    def export(self):
        self._run("export", self._folder / "export")
        self._run("import", self._folder / "export", "-m", "copy", "--replace", kill=False)

    def check(self):
        self._run("status", "--check")

    def seed(self):
        self._traffic.other_rows += self._seed("abcde", kill=True)

    def configure(self):
        self._run("configure", "--min-confidence", self._chance.choice([0, 0.3]))

    def undo(self):
        name = f"file{next(self._numbers)}"
        self._traffic.other_rows += self._seed("abcde", name=name)
        self._seed("abcde", "--by", "macro", "--yes", name=name)
        self._run("undo", "--by", "macro", "--yes")

    def rename(self):
        old = self._chance.choice("abcde")
        self._traffic.renamed[old] = f"name{next(self._numbers)}"
        self._run("labels", "rename", old, self._traffic.renamed[old])

    def merge(self):
        label, into = f"extra{next(self._numbers)}", self._chance.choice("abcde")
        self._traffic.other_rows += [
            (text, {*each, into} - {label}) for text, each in self._seed([label])
        ]
        self._run("labels", "merge", label, "--into", into, "--yes")

    def remove(self):
        rows = self._seed([label := f"extra{next(self._numbers)}"])
        if self._traffic.has_sets:
            self._traffic.other_rows += [(text, {*each} - {label}) for text, each in rows]
        self._run("labels", "remove", label, "--yes", done_if="no label")

    def erase(self):
        self._seed([label := f"person{next(self._numbers)}x"])
        self._run("erase", "--containing", label, "--yes")

    def rebuild(self):
        self._run("rebuild", "--yes")

    def run(self, names):
        for name in names:
            getattr(self, name)()
            self.done[name] += 1
