"""Server set-ups that can lose a model. From INFO, any field of which a hosted server may omit."""

import re
from typing import Any

from bayestream.problems import problem
from bayestream.results import Problem

_NEARLY_FULL = 0.9
_LEAST_FREE_DISK = 16_000_000
_WRITE_STATUSES = {
    "aof_last_write_status": "write to its AOF",
    "aof_last_bgrewrite_status": "rewrite of its AOF",
    "rdb_last_bgsave_status": "snapshot",
}


def too_old(version: object) -> Problem | None:
    if re.match(r"[1-6]\.", str(version)):
        return problem("redis_too_old", version=version)
    return None


def refusal(info: dict[str, Any]) -> Problem | None:
    """Why nothing must be learned on this server. From INFO, since hosted servers block CONFIG."""
    return too_old(info.get("redis_version")) or (
        _eviction(info) if info.get("maxmemory") else None
    )


def _eviction(info: dict[str, Any]) -> Problem | None:
    policy = str(info.get("maxmemory_policy"))
    if not policy.startswith("allkeys"):
        return None
    return problem("eviction_policy", policy=policy)


def warnings(info: dict[str, Any]) -> list[Problem]:
    found = []
    if info.get("aof_enabled") == 0:
        found.append(problem("persistence_off"))
    if failed := [what for field, what in _WRITE_STATUSES.items() if info.get(field) == "err"]:
        found.append(problem("disk_failing", write=failed[0]))
    elif (free := info.get("free_disk_bytes", _LEAST_FREE_DISK)) < _LEAST_FREE_DISK:
        found.append(problem("disk_nearly_full", megabytes=free / 1e6))
    limit = info.get("maxmemory")
    used = info.get("used_memory", 0) - info.get("mem_not_counted_for_evict", 0)
    if limit and used >= _NEARLY_FULL * limit:
        found.append(problem("memory_nearly_full", share=used / limit))
    if limit is None and (eviction := _eviction(info)):  # The limit is hidden, so it may be set.
        found.append(eviction)
    return found
