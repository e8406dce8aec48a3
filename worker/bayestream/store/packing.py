"""Values to and from the Lua scripts as MessagePack, which costs far less than an argument each."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgpack

_STEP = 2000  # Even, to keep pairs together; Lua's unpack fails at 8,000 values.
_PIECE_BYTES, _PIECE_FIELDS = 2**20, 10_000


def pack(values: Sequence[Any]) -> bytes:
    # Redis's decoder is older than the binary type.
    return bytes(msgpack.packb(values, use_bin_type=False))


def interleave(first: Sequence[Any], second: Sequence[Any]) -> list[Any]:
    flat = [*first, *second]
    flat[::2], flat[1::2] = first, second
    return flat


def in_steps(values: Sequence[Any]) -> list[bytes]:
    if len(values) <= _STEP:
        return [pack(values)] if values else []
    return [pack(values[start : start + _STEP]) for start in range(0, len(values), _STEP)]


def unpack(data: bytes) -> Any:
    return msgpack.unpackb(data, raw=True)


def in_pieces(pairs: Iterable[tuple[bytes, bytes]]) -> Iterator[dict[bytes, bytes]]:
    """A hash in pieces that are small enough for one command, or one line of a file."""
    piece: dict[bytes, bytes] = {}
    size = 0
    for field, value in pairs:
        piece[field] = value
        size += len(value)
        if size > _PIECE_BYTES or len(piece) == _PIECE_FIELDS:
            yield piece
            piece, size = {}, 0
    if piece:
        yield piece
