"""Who is calling, and what they may do."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Annotated, Self, get_args

from fastapi import Depends, Request

from bayestream.results import Role, TokenInfo

_RANKS = {role: rank for rank, role in enumerate(get_args(Role))}
_ALL = ("*",)


@dataclass(frozen=True)
class Caller:
    role: Role
    name: str | None = None  # of a named token
    models: tuple[str, ...] = _ALL

    @classmethod
    def of(cls, token: TokenInfo) -> Self:
        return cls(token["role"], token["name"], tuple(token["models"]))

    def may(self, role: Role) -> bool:
        return _RANKS[self.role] >= _RANKS[role]

    def sees(self, model: str) -> bool:
        return any(fnmatchcase(model, pattern) for pattern in self.models)

    @property
    def runs_the_server(self) -> bool:
        return self.may("admin") and "*" in self.models

    def sender(self, claimed: str | None) -> str | None:
        """A named token cannot speak for anyone else."""
        return self.name or claimed


async def _caller_of(request: Request) -> Caller:
    caller: Caller = request.scope["caller"]
    return caller


Calling = Annotated[Caller, Depends(_caller_of)]
