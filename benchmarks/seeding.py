"""What many labels cost `seed`: the same ford sentences under 6 labels, and under 1,000."""

import csv
import resource
import tempfile
from pathlib import Path
from zlib import crc32

from benchmarks.harness import KINDS, medians, seconds_of
from tests.support.data import rows
from tests.support.servers import RedisServer
from tests.support.streams import COMMAND

ROWS = 20_000


def _cpu_seconds(kind, labels):
    """Of the whole command. A label follows the longest word, so there is something to learn."""
    labelled = [
        (text, f"L{crc32(max(text.lower().split(), key=len).encode()) % labels}")
        for text, _ in rows("ford", "train")[:ROWS]
    ]
    with tempfile.TemporaryDirectory() as folder, RedisServer() as server:
        path = Path(folder) / "rows.csv"
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("text", "label"), *labelled])
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        seconds_of([*COMMAND, "seed", path, "--kind", kind, "--url", server.url])
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def _round(kind):
    few, many = _cpu_seconds(kind, 6), _cpu_seconds(kind, 1000)
    return {"6 labels": few, "1,000 labels": many, "ratio": many / few}


def measure(rounds):
    found = {kind: medians([_round(kind) for _ in range(rounds)]) for kind in KINDS}
    return {f"CPU seconds to seed {ROWS:,} rows": found}
