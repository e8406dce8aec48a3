"""One atomic step as a store carries it out: typed writes, and what lua/commit.lua adds to them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from itertools import compress
from typing import Any, NamedTuple

from bayestream.store.packing import interleave


class Command(Enum):
    """Each with its name, and the type that its key must have if it exists."""

    SET_FIELDS = "HSET", "hash"
    DELETE_FIELDS = "HDEL", "hash"
    INCREASE_FIELD = "HINCRBY", "hash"
    ADD_MEMBERS = "ZADD", "zset"
    REMOVE_MEMBERS = "ZREM", "zset"
    REMOVE_SCORES = "ZREMRANGEBYSCORE", "zset"
    APPEND = "XADD", "stream"  # `*` and the fields; the commit keeps the stream within its bounds
    UNLINK = "UNLINK", None
    RENAME = "RENAME", None

    def __init__(self, word: str, key_type: str | None) -> None:
        self.word = word
        self.key_type = key_type


class Write(NamedTuple):
    command: Command
    key: str
    values: Sequence[Any] = ()

    @property
    def is_empty(self) -> bool:
        return self.command.key_type is not None and not self.values


def set_fields(key: str, fields: Sequence[Any], values: Sequence[Any]) -> Write:
    return Write(Command.SET_FIELDS, key, interleave(fields, values))


def store_fields(key: str, fields: Sequence[Any], values: Sequence[Any]) -> list[Write]:
    """Set fields of a hash; delete those whose value is empty or zero."""
    if all(values):
        return [set_fields(key, fields, values)]
    gone = [field for field, value in zip(fields, values, strict=True) if not value]
    kept = set_fields(key, list(compress(fields, values)), list(filter(None, values)))
    return [Write(Command.DELETE_FIELDS, key, gone), kept]


def add_members(key: str, members: Sequence[str]) -> Write:
    """To a set that is ordered by its members alone."""
    return Write(Command.ADD_MEMBERS, key, interleave([b"0"] * len(members), members))


def unlink(keys: Sequence[str]) -> list[Write]:
    return [Write(Command.UNLINK, key) for key in keys]


@dataclass
class Delivery:
    """The stream entries that a commit finishes, and what becomes of them."""

    stream: str
    group: str
    consumer: str
    entries: list[str] = field(default_factory=list)  # ascending
    held: int = 0  # how many the consumer owns in all
    predictions: list[bytes] = field(default_factory=list)  # for `out`
    replies: list[Any] = field(default_factory=list)  # a stream, its answer, a stream, its answer
    # Each letter's fields, the id that it awaits if any, and whether this is its first refusal.
    letters: list[tuple[list[bytes], str, bool]] = field(default_factory=list)
    writes: list[Write] = field(default_factory=list)


@dataclass
class AnswerChanges:
    kept: dict[str, bytes] = field(default_factory=dict)  # each still lacks its number
    marks: bytes = b""  # of those, for the log of answers
    labels: dict[str, str] = field(default_factory=dict)  # empty once a label is taken back
    dropped: list[str] = field(default_factory=list)
    asks: list[str] = field(default_factory=list)  # those of `kept` that are for a teacher
