"""Named tokens for `serve`. Redis has only a digest of each."""

import hashlib
import hmac
import re
import secrets
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Self, get_args

import msgspec

from bayestream.connection.server import Server
from bayestream.errors import BayestreamError, InvalidInput
from bayestream.problems import problem
from bayestream.results import Role, TokenInfo
from bayestream.store.keys import PAGE, TOKENS, check_model_pattern
from bayestream.store.order_keys import iso_time
from bayestream.text.limits import check_sender

_TOKEN = re.compile(r"bst_([0-9a-f]{16})[0-9a-f]{48}")


class _Stored(msgspec.Struct):
    info: TokenInfo
    digest: str


_decode = msgspec.json.Decoder(_Stored).decode


def _digest(text: str) -> str:
    """A token is too random to guess, so a slow hash would add nothing."""
    return hashlib.sha256(text.encode()).hexdigest()


def _field(name: str) -> str:
    """It is also the start of the token, so either finds the record. Case makes no other name."""
    return _digest(name.casefold())[:16]


class Tokens:
    """Those of one Redis server, which every `serve` on it accepts. Threads may share it."""

    def __init__(self, url: str | None = None) -> None:
        self._server = Server(url)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._server.close()

    def create(self, name: str, role: Role, models: Iterable[str] = ("*",)) -> str:
        """Returns the token, which cannot be had again."""
        name = check_sender(name)
        if not (name and name.isprintable()):
            raise InvalidInput(problem("invalid_token.name"))
        if role not in get_args(Role):
            raise InvalidInput(problem("invalid_token.role", role=role))
        patterns = list(map(check_model_pattern, [models] if isinstance(models, str) else models))
        if not patterns:
            raise InvalidInput(problem("invalid_token.models"))
        token = f"bst_{_field(name)}{secrets.token_hex(24)}"
        now = self._server.now_ms(TOKENS)
        info: TokenInfo = {"name": name, "role": role, "models": patterns, "created": iso_time(now)}
        record = msgspec.json.encode(_Stored(info, _digest(token)))
        if not self._server.call("HSETNX", TOKENS, _field(name), record):
            raise InvalidInput(problem("token_exists", name=name))
        return token

    def revoke(self, name: str) -> None:
        if not self._server.call("HDEL", TOKENS, _field(check_sender(name))):
            raise InvalidInput(problem("unknown_token", name=name))

    def find(self, tokens: Sequence[str]) -> list[TokenInfo | None]:
        """What each is for, or None if it is not a token that is in force."""
        fields = [found[1] if (found := _TOKEN.fullmatch(each)) else "" for each in tokens]
        data = self._server.call("HMGET", TOKENS, *fields) if any(fields) else [None] * len(fields)
        records = (each and _decode(each) for each in data)
        return [
            record.info if record and hmac.compare_digest(record.digest, _digest(token)) else None
            for token, record in zip(tokens, records, strict=True)
        ]

    def page(self) -> str | None:
        """The address at which a token signs in, if that is known."""
        with suppress(BayestreamError):  # A token that was just made must still be shown.
            if address := self._server.call("GET", PAGE):
                return str(address.decode(errors="replace"))
        return None

    def set_page(self, address: str) -> None:
        self._server.call("SET", PAGE, address)

    def list(self) -> list[TokenInfo]:
        """By name."""
        found = (_decode(each).info for each in self._server.call("HVALS", TOKENS))
        return sorted(found, key=lambda each: each["name"])
