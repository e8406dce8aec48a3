"""Values to and from the Lua scripts as MessagePack, which costs far less than an argument each."""

from collections.abc import Sequence
from typing import Any

import msgpack
import orjson

_STEP = 2000  # Even, to keep pairs together; Lua's unpack fails at 8,000 values.


def compact_json(value: Any) -> bytes:
    """orjson's own result keeps a 4 KiB buffer, too much for a value of every message."""
    return b"%b" % orjson.dumps(value)


def pack(values: Sequence[Any]) -> bytes:
    # Redis's decoder is older than the binary type.
    return bytes(msgpack.packb(values, use_bin_type=False))


def in_steps(values: Sequence[Any]) -> list[bytes]:
    return [pack(values[start : start + _STEP]) for start in range(0, len(values), _STEP)]


def unpack(data: bytes) -> Any:
    return msgpack.unpackb(data, raw=True)
