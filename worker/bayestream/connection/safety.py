"""Server set-ups that can lose a model."""

from typing import Any


def refusal(info: dict[str, Any]) -> str | None:
    """Why a worker must not run on this server. From INFO, since hosted servers block CONFIG."""
    if int(str(info.get("redis_version", "7")).split(".")[0]) < 7:
        return f"Redis {info['redis_version']} is too old: use Redis 7.0 or later, or Valkey"
    policy = info.get("maxmemory_policy", "")
    if info.get("maxmemory") and policy.startswith("allkeys"):
        return (
            f"the eviction policy {policy} can silently drop counts: "
            "set maxmemory-policy to noeviction"
        )
    return None


def warning(info: dict[str, Any]) -> str | None:
    if info.get("aof_enabled"):
        return None
    return "persistence (AOF) is off, so a restart of Redis loses labels: set appendonly yes"
