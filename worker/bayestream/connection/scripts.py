"""The sources of the Lua scripts. Redis has no imports, so a script is its files end to end."""

import hashlib
from functools import cache
from pathlib import Path

_FOLDER = Path(__file__).parents[1] / "store" / "lua"
# What stands before a script's own file, in order. Each may use the locals of those before it.
_PARTS = {
    "beat": ("parts/beats",),
    "tidy": ("parts/beats",),
    "queue": ("parts/waiting",),
    "glance": ("parts/waiting",),
    "commit": (
        "commit/plan",
        "commit/checks",
        "commit/writes",
        "commit/dead_letters",
        "commit/stream_bounds",
        "commit/kept_predictions",
    ),
}


def source_of(script: str) -> bytes:
    names = ("shared", *_PARTS.get(script, ()), script)
    return b"\n".join((_FOLDER / f"{name}.lua").read_bytes() for name in names)


@cache
def compiled(script: str) -> tuple[str, bytes]:
    """Its digest, by which Redis knows it, and its source."""
    source = source_of(script)
    return hashlib.sha1(source, usedforsecurity=False).hexdigest(), source
