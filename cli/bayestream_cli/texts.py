"""The messages that `predict` and `send` work on: arguments, a file, or lines as they arrive."""

import queue
import sys
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from bayestream import InvalidInput, Model
from bayestream.files import Row, decoded_lines, is_blank
from bayestream_cli.option_flags import FileFlags
from bayestream_cli.output import note, warn

_LINES_AHEAD = 200
_END_OF_INPUT = "Ctrl-Z and Enter" if sys.platform == "win32" else "Ctrl-D"


def _live_lines(encoding: str) -> Iterator[list[str]]:
    """Batches of whatever has arrived, so that a slow pipe gets each answer at once."""
    arrived: queue.Queue[str | Exception | None] = queue.Queue(_LINES_AHEAD)

    def read() -> None:
        try:
            with open(sys.stdin.fileno(), "rb", closefd=False) as stream:
                for line in decoded_lines(stream, "standard input", encoding):
                    if not is_blank(line):
                        arrived.put(line.strip())
            arrived.put(None)
        except Exception as error:
            arrived.put(error)

    threading.Thread(target=read, daemon=True).start()
    while True:
        items = [arrived.get()]
        items += [arrived.get() for _ in range(arrived.qsize())]
        if lines := [item for item in items if isinstance(item, str)]:
            yield lines
        if isinstance(items[-1], Exception):
            raise items[-1]
        if items[-1] is None:
            return


def typed_batches(
    texts: list[str] | None, has_fields: bool, encoding: str
) -> Iterator[Sequence[str | None]]:
    """With fields and no text, one message that has only those."""
    if texts or has_fields:
        return iter([texts or (None,)])
    if sys.stdin.isatty():
        note(f"Type a text on each line; {_END_OF_INPUT} ends.")
    return _live_lines(encoding)


def file_batches(
    model: Model,
    file: Path,
    reading: FileFlags,
    labels: Literal["optional", "unused"],
    others: object,
    check_first: bool = False,
) -> Iterator[list[Row]]:
    """`others` are texts or fields that were given too, which is refused."""
    if others:
        raise InvalidInput("give either texts or --file, not both")
    rows = model.read(file, labels=labels, check_first=check_first, **reading)
    yield from rows.batches()
    for line in rows.read:
        note(line)
    warn(rows.warnings)
