"""The server's own tokens, and the names by which it may be called."""

import hmac
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Self

from bayestream import InvalidInput
from bayestream_web.callers import Caller

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::\d{1,5})?")
_PORT = re.compile(r":\d+$")


def _address(name: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(name)
    except ValueError:
        return None


def _is_loopback(name: str) -> bool:
    address = _address(name)
    return address.is_loopback if address else name == "localhost"


def _name_in(host: str) -> str | None:
    found = _HOST.fullmatch(host.lower())
    return found and (found[1] or found[2])


def page_address(host: str, port: int, other_names: Iterable[str] = ()) -> str:
    """Where a browser most likely finds the page: by the first of the other names, if any."""
    for given in map(str.lower, other_names):
        if (name := _name_in(given)) and not _is_loopback(name):
            if _is_loopback(host.lower()):  # Then only a proxy has that name.
                return f"https://{given}/"
            return f"http://{given}/" if _PORT.search(given) else f"http://{given}:{port}/"
    shown = {"0.0.0.0": "127.0.0.1", "::": "::1", "": "127.0.0.1"}.get(host, host)
    return f"http://[{shown}]:{port}/" if ":" in shown else f"http://{shown}:{port}/"


def _token(variable: str) -> bytes:
    token = os.environ.get(variable, "").strip()
    if not re.fullmatch(r"[!-~]*", token):
        raise InvalidInput(f"{variable} goes in a header, so must be ASCII with no spaces")
    return token.encode()


@dataclass(frozen=True)
class Access:
    token: bytes = field(default=b"", repr=False)
    predict_token: bytes = field(default=b"", repr=False)
    names: frozenset[str] = frozenset()
    is_exposed: bool = False
    is_own_token: bool = False  # one that the server made, and so must show

    @classmethod
    def from_environment(
        cls, host: str, other_names: Iterable[str] = (), own_token: Callable[[], str] | None = None
    ) -> Self:
        """`own_token` is used if the environment has none. Without it, no token is asked for."""
        token = _token("BAYESTREAM_TOKEN")
        predict_token = _token("BAYESTREAM_PREDICT_TOKEN")
        if token and not own_token:
            raise InvalidInput("BAYESTREAM_TOKEN is set: unset it, or leave out --no-token")
        names = {host.lower()}
        for given in other_names:
            if not (name := _name_in(given)):
                raise InvalidInput(f"--allow-host takes a name such as example.com, not {given!r}")
            names.add(name)
        is_own_token = bool(own_token and not token)
        if own_token:
            token = token or own_token().encode()
        elif exposed := [name for name in names if not _is_loopback(name)]:
            raise InvalidInput(
                f"other machines could reach {min(exposed)!r}: leave out --no-token, or serve on "
                "127.0.0.1 alone"
            )
        if predict_token and token in (b"", predict_token):
            raise InvalidInput(
                "BAYESTREAM_PREDICT_TOKEN limits nothing unless BAYESTREAM_TOKEN is another secret"
            )
        return cls(
            token=token,
            predict_token=predict_token,
            names=frozenset(names),
            is_exposed=not _is_loopback(host.lower()),
            is_own_token=is_own_token,
        )

    def knows_host(self, host: str) -> bool:
        """Another site can point a name of its own at this server, but not a bare address."""
        if not (name := _name_in(host)):
            return False
        return name in self.names or _is_loopback(name) or bool(self.is_exposed and _address(name))

    def caller_with(self, token: bytes) -> Caller | None:
        """By the server's own two tokens."""
        if not self.token or hmac.compare_digest(token, self.token):
            return Caller("admin")
        is_predictor = token and hmac.compare_digest(token, self.predict_token)
        return Caller("predict") if is_predictor else None
