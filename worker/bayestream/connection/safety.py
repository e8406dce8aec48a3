"""Server set-ups that can lose a model. From INFO, any field of which a hosted server may omit."""

import re
from typing import Any

_NEARLY_FULL = 0.9
_LEAST_FREE_DISK = 16_000_000
_WRITE_STATUSES = {
    "aof_last_write_status": "write to its AOF",
    "aof_last_bgrewrite_status": "rewrite of its AOF",
    "rdb_last_bgsave_status": "snapshot",
}


def too_old(version: object) -> str | None:
    if re.match(r"[1-6]\.", str(version)):
        return f"Redis {version} is too old: use Redis 7.0 or later, or Valkey"
    return None


def refusal(info: dict[str, Any]) -> str | None:
    """Why nothing must be learned on this server. From INFO, since hosted servers block CONFIG."""
    return too_old(info.get("redis_version")) or (
        _eviction(info) if info.get("maxmemory") else None
    )


def _eviction(info: dict[str, Any]) -> str | None:
    policy = str(info.get("maxmemory_policy"))
    if not policy.startswith("allkeys"):
        return None
    return (
        f"the eviction policy {policy} can silently drop counts: set maxmemory-policy to noeviction"
    )


def warnings(info: dict[str, Any]) -> list[str]:
    found = []
    if info.get("aof_enabled") == 0:
        found.append(
            "persistence (AOF) is off, so a restart of Redis loses labels: set appendonly yes"
        )
    if failed := [what for field, what in _WRITE_STATUSES.items() if info.get(field) == "err"]:
        found.append(
            f"the disk of Redis is full or failing: the last {failed[0]} failed, and it may "
            "refuse writes. Free some space, or see the server's log"
        )
    elif (free := info.get("free_disk_bytes", _LEAST_FREE_DISK)) < _LEAST_FREE_DISK:
        found.append(
            f"the disk of the data folder is full or nearly so, with {free / 1e6:.0f} MB left: "
            "free some space"
        )
    limit = info.get("maxmemory")
    used = info.get("used_memory", 0) - info.get("mem_not_counted_for_evict", 0)
    if limit and used >= _NEARLY_FULL * limit:
        found.append(
            f"Redis uses {used / limit:.0%} of maxmemory, past which it refuses messages: "
            "raise it, or shrink or drop a model"
        )
    if limit is None and (eviction := _eviction(info)):  # The limit is hidden, so it may be set.
        found.append(eviction)
    return found
