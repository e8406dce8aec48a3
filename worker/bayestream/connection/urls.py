"""From a URL to a redis-py client, plain or asyncio."""

import math
import re
import socket
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote, urlsplit

import redis
from redis.backoff import NoBackoff
from redis.connection import parse_url

from bayestream.connection.cluster import cluster_client
from bayestream.errors import InvalidInput
from bayestream.problems import problem

_SHORTEST_TIMEOUT = 0.5  # Redis ends a blocking read up to 0.1 s late.
_DEFAULTS: dict[str, Any] = {
    "socket_timeout": 10.0,
    "socket_connect_timeout": 3.0,
    "max_connections": 2**31,  # redis-py 8 would fail the 101st thread.
}
_HONOURED = {
    *_DEFAULTS,
    *("host", "port", "path", "db", "username", "password"),
    *("client_name", "lib_name", "lib_version", "socket_keepalive", "health_check_interval"),
}
# A URL is often shared with an application, whose choice of these must not change our replies.
_IGNORED = {
    *("protocol", "legacy_responses", "decode_responses", "encoding", "encoding_errors"),
    *("retry_on_timeout", "retry_on_error", "socket_read_size"),
}


@dataclass(frozen=True)
class _Target:
    scheme: str  # redis, rediss or unix
    topology: str  # sentinel, cluster, or empty for a single server
    options: dict[str, Any]
    nodes: list[tuple[str, int]]
    service: str
    sentinel_login: dict[str, str | None]


class _UnixConnection(redis.UnixDomainSocketConnection):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)  # type: ignore[no-untyped-call]
        self.socket_timeout = options.get("socket_timeout")  # Early redis-py 5.0 forgets it.


def without_password(url: str) -> str:
    """The URL as it may be shown. Its options go too, since some are passwords."""
    scheme, separator, rest = url.partition("://")
    if not separator:
        return "the URL"
    if not rest.startswith("/") and "@" in rest:
        credentials, _, rest = rest.rpartition("@")
        user = credentials.partition(":")[0] if ":" in credentials else ""
        rest = f"{user}:***@{rest}"
    return f"{scheme}://{rest.partition('?')[0]}"


def socket_timeout(url: str) -> float:
    return float(_parse(url).options["socket_timeout"])


def make_client(url: str) -> Any:
    return _make(redis, url)


def make_async_client(url: str) -> Any:
    """Connects on first use. Close it with `aclose`."""
    from redis import asyncio

    return _make(asyncio, url)


def _parse(url: str) -> _Target:
    try:
        target = _split(url)
    except ValueError as error:
        # Any other message of the parser's may quote part of a password.
        if option := re.match(r"Invalid value for [`'](\w+)", str(error)):
            raise _bad_option(url, option[1]) from None
        raise InvalidInput(problem("invalid_redis_url", address=without_password(url))) from None
    if target.scheme == "unix" and not hasattr(socket, "AF_UNIX"):
        raise InvalidInput(problem("invalid_redis_url.no_sockets", address=without_password(url)))
    options = target.options
    for name, value in options.items():
        is_known = name in _HONOURED or (name.startswith("ssl_") and target.scheme == "rediss")
        if not is_known or (name in _DEFAULTS and not 0 < value < math.inf):
            raise _bad_option(url, name)
    options["socket_timeout"] = max(options["socket_timeout"], _SHORTEST_TIMEOUT)
    if target.scheme == "rediss":  # Before version 6, redis-py does not check it unasked.
        options.setdefault("ssl_check_hostname", options.get("ssl_cert_reqs") != "none")
    return target


def _bad_option(url: str, name: str) -> InvalidInput:
    return InvalidInput(
        problem("invalid_redis_url.option", option=name, address=without_password(url))
    )


def _split(url: str) -> _Target:
    parts = urlsplit(url)
    (parts.netloc + parts.query).encode()  # Refuses bytes that were not UTF-8.
    scheme, _, topology = parts.scheme.partition("+")
    if scheme != "unix" and "@" in parts.path + parts.query + parts.fragment:
        raise ValueError
    database = "" if scheme == "unix" else parts.path.strip("/")
    service = ""
    nodes = []
    if topology:
        if scheme == "unix" or topology not in ("sentinel", "cluster"):
            raise ValueError
        credentials, at, hosts = parts.netloc.rpartition("@")
        default_port = 26379 if topology == "sentinel" else 6379
        addresses = [urlsplit(f"//{host}") for host in hosts.split(",")]
        nodes = [(address.hostname or "", address.port or default_port) for address in addresses]
        url = f"{scheme}://{credentials}{at}?{parts.query}"
    given = parse_url(url)  # type: ignore[no-untyped-call]
    given.pop("connection_class", None)
    options = _DEFAULTS | {name: value for name, value in given.items() if name not in _IGNORED}
    login = {}
    if topology == "sentinel":
        service, _, database = database.partition("/")
        login = {name: options.pop(f"sentinel_{name}", None) for name in ("username", "password")}
    if not re.fullmatch(r"\d*", database):
        raise ValueError
    options.setdefault("db", int(database or 0))
    if (topology == "cluster" and options.pop("db")) or (topology == "sentinel" and not service):
        raise ValueError
    return _Target(
        scheme=scheme,
        topology=topology,
        options=options,
        nodes=nodes,
        service=unquote(service),
        sentinel_login=login,
    )


def _make(library: Any, url: str) -> Any:
    """`library` is redis or redis.asyncio, which name their classes alike."""
    target = _parse(url)
    connection_class = {
        "redis": library.Connection,
        "rediss": library.SSLConnection,
        "unix": _UnixConnection if library is redis else library.UnixDomainSocketConnection,
    }[target.scheme]
    for name in target.options.keys() - _DEFAULTS.keys():
        try:  # Which options a connection takes depends on the version of redis-py.
            connection_class(**{name: target.options[name]})
        except (TypeError, ValueError, redis.RedisError):
            raise _bad_option(url, name) from None
    # No retries: a repeated XREADGROUP would strand a batch. Callers know what is safe to repeat.
    options = target.options | {"protocol": 2, "retry": library.retry.Retry(NoBackoff(), 0)}
    if not target.topology:
        pool = library.ConnectionPool(connection_class=connection_class, **options)
        return library.Redis.from_pool(pool)
    options["ssl"] = target.scheme == "rediss"
    try:
        if target.topology == "cluster":
            return cluster_client(library, target.nodes, options)
        for_sentinels = options | target.sentinel_login | {"db": 0}
        sentinels = library.Sentinel(target.nodes, sentinel_kwargs=for_sentinels)
        return sentinels.master_for(target.service, **options)
    except TypeError as error:
        option = re.search(r"argument '(\w+)'", str(error))
        raise (_bad_option(url, option[1]) if option else error) from None
