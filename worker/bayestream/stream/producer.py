"""The producer's side: sending to `in`, and reading `out`."""

import math
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import orjson

from bayestream.errors import InvalidInput, PredictionTimeout
from bayestream.model.answers import Answer
from bayestream.store.store import Store
from bayestream.stream.messages import to_request

_BLOCK_SECONDS = 2.0  # Below the socket's timeout.


@dataclass(frozen=True)
class Sent:
    """A message on its way: its id, and its entry on `in`."""

    id: str
    entry: str


def new_id() -> str:
    return os.urandom(8).hex()


def send(store: Store, messages: Sequence[dict[str, Any]]) -> list[Sent]:
    """Every message gets an id, so that it can be retried, labelled late or forgotten."""
    ids, packed = [], []
    for message in messages:
        ids.append(to_request(message).id or new_id())
        try:
            packed.append(orjson.dumps(message | {"id": ids[-1]}))
        except orjson.JSONEncodeError as error:
            raise InvalidInput(f"the message cannot be written as JSON: {error}") from None
    if len(packed) == 1:  # Needs no right but XADD.
        entries = [store.server.call("XADD", store.keys.input, "*", "data", packed[0])]
    else:
        entries = store.server.run("send", [store.keys.input], {}, *packed)
    return [Sent(given, entry.decode()) for given, entry in zip(ids, entries, strict=True)]


def newest_prediction(store: Store) -> str:
    newest = store.server.call("XREVRANGE", store.keys.output, "+", "-", "COUNT", 1)
    return str(newest[0][0].decode()) if newest else "0-0"


def follow(store: Store, after: str, timeout: float | None) -> Iterator[bytes]:
    """Predictions after this entry of `out`, as JSON, until none is left at the timeout."""
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    while True:
        left = min(deadline - time.monotonic(), _BLOCK_SECONDS)
        block = ("BLOCK", math.ceil(left * 1000)) if left > 0 else ()
        reply = store.server.call(
            "XREAD", "COUNT", 1000, *block, "STREAMS", store.keys.output, after
        )
        entries = reply[0][1] if reply else []
        for entry, fields in entries:
            after = entry
            yield fields[b"data"]
        if left <= 0 and len(entries) < 1000:
            return


def wait(store: Store, sent: Sent, timeout: float) -> Answer:
    millisecond = int(sent.entry.partition("-")[0])
    just_before = f"{millisecond - 1}-{2**64 - 1}"
    for data in follow(store, just_before, timeout):
        answer: Answer = orjson.loads(data)
        if answer["id"] == sent.id:
            return answer
    raise PredictionTimeout(
        f"no prediction for {sent.id} within {timeout:g} s: is a worker running? "
        "The message stays on the stream. A labelled one gets no prediction."
    )
