"""The producer's side: sending to `in`, and reading the answers."""

import math
import os
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
import orjson

from bayestream.connection.failures import Forbidden
from bayestream.errors import InvalidInput, PredictionTimeout
from bayestream.model.settings import MESSAGE_KEYS
from bayestream.problems import problem
from bayestream.results import PredictionJson, Sent
from bayestream.store.order_keys import event_time
from bayestream.store.packing import pack
from bayestream.store.redis.store import RedisStore
from bayestream.stream.entries import MAX_ENTRY_BYTES, Fields
from bayestream.stream.messages import (
    ID_IS_MADE_UP,
    PLAIN,
    Schema,
    as_plain,
    reply_address,
    to_request,
)
from bayestream.text.tags import reported

START = "0-0"
_BLOCK_SECONDS = 2.0
_PAGE = 1000
_ADDRESS = os.urandom(6).hex()

Command = tuple[Any, ...]
Time = datetime | str | int | None


class Outgoing(NamedTuple):
    id: str
    fields: Fields
    reply_to: str | None

    def sent(self, entry: bytes) -> Sent:
        return Sent(self.id, entry.decode(), self.reply_to)


def new_id() -> str:
    return os.urandom(8).hex()


def own_address() -> str:
    """A `reply_to` that no other thread or process has."""
    return f"{_ADDRESS}-{os.getpid()}-{threading.get_ident():x}"


def _guessed_schema(message: Mapping[str, Any]) -> Schema:
    """A producer may have no right to read the model, so whatever it names is taken as declared."""
    if "raw_mail" in message:
        return Schema()
    others = [name for name in message if name not in MESSAGE_KEYS]
    fields = tuple(name for name in others if isinstance(message[name], str))
    # Beside a text, `labels` may be meant for a model that ignores it.
    has_sets = "labels" in message and message.keys().isdisjoint(("text", *fields))
    return Schema(fields, has_sets=has_sets)


def to_entry(message: Mapping[str, Any], reply_to: str | None, at: Time) -> Outgoing:
    """Every message gets an id, so that it can be retried, labelled late or forgotten."""
    message = {name: value for name, value in message.items() if value is not None}
    request = to_request(message, _guessed_schema(message))
    checked: dict[str, Any] = {"id": request.id or new_id()}
    if not request.id:
        checked[ID_IS_MADE_UP] = 1
    if request.label:
        checked["label"] = reported(request.label)
    if request.label and not request.id and "raw_mail" not in message:
        message.setdefault("text", "")  # With its new id, it could pass for a late label.
    fields = []
    if reply_to := reply_address({"reply_to": reply_to}, PLAIN):
        fields += [b"reply_to", reply_to.encode()]
    else:
        with suppress(InvalidInput):  # It may be a field that the model declares.
            reply_to = reply_address(message, PLAIN)
    if at is not None:
        event_time(at)
        fields += [b"at", str(at).encode()]
    if isinstance(message.get("raw_mail"), bytes):  # JSON cannot hold it.
        fields += [b"raw_mail", message.pop("raw_mail")]
    try:
        fields += [b"data", orjson.dumps(message | checked, default=as_plain)]
    except orjson.JSONEncodeError as error:
        raise InvalidInput(problem("unwritable_json.message", detail=str(error))) from None
    if (size := sum(map(len, fields))) > MAX_ENTRY_BYTES:
        raise InvalidInput(problem("message_too_large", size=size, limit=MAX_ENTRY_BYTES))
    return Outgoing(checked["id"], fields, reply_to or None)


def add_command(store: RedisStore, fields: Fields) -> Command:
    return ("XADD", store.keys.input, "*", *fields)


def send(store: RedisStore, entries: Sequence[Outgoing]) -> list[Sent]:
    added = None
    if len(entries) > 1:
        with suppress(Forbidden):  # A script is faster, but a producer may have only XADD.
            packed = [pack(each.fields) for each in entries]
            added = store.server.run("send", [store.keys.input], {}, *packed)
    if added is None:
        added = store.server.pipeline([add_command(store, each.fields) for each in entries])
    return [each.sent(entry) for each, entry in zip(entries, added, strict=True)]


def answer_stream(store: RedisStore, reply_to: str | None) -> str:
    return store.keys.replies(reply_address({"reply_to": reply_to}, PLAIN))


def newest_command(stream: str) -> Command:
    return ("XREVRANGE", stream, "+", "-", "COUNT", 1)


def newest_in(reply: Any) -> str:
    return str(reply[0][0].decode()) if reply else START


class Follower:
    """A place on a stream of answers. It does no I/O, so that plain and asyncio code share it."""

    def __init__(
        self, store: RedisStore, stream: str, after: str, timeout: float | None = None
    ) -> None:
        self._store = store
        self._stream = stream
        self._after = after
        self._deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        self._is_late = False
        self.is_done = False

    def command(self, at_once: bool = False) -> Command:
        longest = min(_BLOCK_SECONDS, self._store.server.longest_block)
        left = min(self._deadline - time.monotonic(), longest)
        self._is_late = left <= 0
        block = () if self._is_late or at_once else ("BLOCK", math.ceil(left * 1000))
        return ("XREAD", "COUNT", _PAGE, *block, "STREAMS", self._stream, self._after)

    def take(self, reply: Any) -> list[tuple[str, PredictionJson]]:
        """The entries in the reply to `command`."""
        entries = reply[0][1] if reply else []
        decode = msgspec.json.decode  # orjson would round a long number in `meta`.
        found = [(entry.decode(), decode(fields[b"data"])) for entry, fields in entries]
        if found:
            self._after = found[-1][0]
        self.is_done = self._is_late and len(found) < _PAGE
        return found


def follow(
    store: RedisStore, stream: str, after: str, timeout: float | None
) -> Iterator[PredictionJson]:
    """Predictions after this entry, until none is left at the timeout."""
    follower = Follower(store, stream, after, timeout)
    while not follower.is_done:
        for _, answer in follower.take(store.server.call(*follower.command())):
            yield answer


def follow_from(
    store: RedisStore, stream: str, from_start: bool, timeout: float | None
) -> Iterator[Any]:
    """From its start, or else from this call on."""
    after = START if from_start else newest_in(store.server.call(*newest_command(stream)))
    return follow(store, stream, after, timeout)


def just_before(sent: Sent) -> str:
    """An entry id that its answer comes after."""
    return f"{int(sent.entry.partition('-')[0]) - 1}-{2**64 - 1}"


def answers(answer: PredictionJson, sent: Sent) -> bool:
    return answer["id"] == sent.id and answer.get("entry") == sent.entry


def timed_out(sent: Sent, timeout: float) -> PredictionTimeout:
    return PredictionTimeout(problem("prediction_timeout", id=sent.id, seconds=timeout))


def wait(store: RedisStore, sent: Sent, timeout: float) -> PredictionJson:
    for answer in follow(store, store.keys.replies(sent.reply_to), just_before(sent), timeout):
        if answers(answer, sent):
            return answer
    raise timed_out(sent, timeout)
