"""From a URL to a redis-py client."""

import re
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

import redis
from redis.backoff import NoBackoff
from redis.cluster import ClusterNode
from redis.connection import parse_url
from redis.retry import Retry

from bayestream.errors import InvalidInput

SOCKET_TIMEOUT = 10.0
_FORMS = (
    "use redis://[user:password@]host:port[/db], rediss://, unix:///path, "
    "redis+sentinel://host:port[,host:port]/service[/db] or redis+cluster://host:port[,host:port], "
    "and percent-encode any of / ? # @ in a password"
)


def without_password(url: str) -> str:
    """The URL as it may be shown. Its options go too, since some are passwords."""
    scheme, separator, rest = url.partition("://")
    if not separator:
        return "the URL"
    if not rest.startswith("/") and "@" in rest:
        credentials, _, rest = rest.rpartition("@")
        rest = f"{credentials.partition(':')[0] if ':' in credentials else ''}:***@{rest}"
    return f"{scheme}://{rest.partition('?')[0]}"


def _common_options() -> dict[str, Any]:
    # No retries: a repeated XREADGROUP would strand a batch. Callers know what is safe to repeat.
    return {
        "protocol": 2,
        "retry": Retry(NoBackoff(), 0),
        "socket_timeout": SOCKET_TIMEOUT,
        "socket_connect_timeout": 3.0,
    }


def make_client(url: str) -> Any:
    try:
        parts = urlsplit(url)
        base, _, topology = parts.scheme.partition("+")
        if base != "unix" and "@" in parts.path + parts.query + parts.fragment:
            raise ValueError
        if not topology:
            if base != "unix" and not re.fullmatch(r"/?\d*", parts.path):
                raise ValueError
            client = redis.Redis.from_url(url, **_common_options())
            client.connection_pool.make_connection()  # Shows up unknown options now.
            return client
        if base in ("redis", "rediss") and topology in ("sentinel", "cluster"):
            return _make_group_client(url, base, topology)
        raise ValueError
    except (ValueError, TypeError):
        # The parser's own message may quote part of a password.
        raise InvalidInput(f"cannot understand {without_password(url)}: {_FORMS}") from None


def _make_group_client(url: str, base: str, topology: str) -> Any:
    parts = urlsplit(url)
    credentials, at, hosts = parts.netloc.rpartition("@")
    default_port = 26379 if topology == "sentinel" else 6379
    addresses = [urlsplit(f"//{host}") for host in hosts.split(",")]
    nodes = [(address.hostname or "", address.port or default_port) for address in addresses]
    options = parse_url(f"{base}://{credentials}{at}?{parts.query}")  # type: ignore[no-untyped-call]
    options.pop("connection_class", None)
    options |= _common_options() | {"ssl": base == "rediss"}
    if topology == "cluster":
        if parts.path.strip("/0"):
            raise ValueError
        seeds = [ClusterNode(host, port) for host, port in nodes]  # type: ignore[no-untyped-call]
        return redis.RedisCluster(startup_nodes=seeds, require_full_coverage=False, **options)

    service, _, database = parts.path.strip("/").partition("/")
    if not service:
        raise ValueError
    query = parse_qs(parts.query)
    for_sentinels = dict(options)
    for name in ("username", "password"):
        for_sentinels[name] = query.get(f"sentinel_{name}", [None])[0]
        options.pop(f"sentinel_{name}", None)
        for_sentinels.pop(f"sentinel_{name}", None)
    sentinel: Any = redis.Sentinel
    return sentinel(nodes, sentinel_kwargs=for_sentinels).master_for(
        unquote(service), db=int(database or 0), **options
    )
