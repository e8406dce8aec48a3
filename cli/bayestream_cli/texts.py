"""The texts that `predict` and `send` work on: arguments, a file, or lines as they arrive."""

import queue
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

from bayestream import InvalidInput
from bayestream.files.options import ReadOptions, Row
from bayestream.files.text_file import decoded_lines
from bayestream.model.scratch import in_batches
from bayestream_cli.output import note, warn

_LINES_AHEAD = 200


def _live_lines(options: ReadOptions) -> Iterator[list[Row]]:
    """Batches of whatever has arrived, so that a slow pipe gets each answer at once."""
    arrived: queue.Queue[str | Exception | None] = queue.Queue(_LINES_AHEAD)

    def read() -> None:
        try:
            with open(sys.stdin.fileno(), "rb", closefd=False) as stream:
                for line in decoded_lines(stream, "standard input", options.encoding):
                    if line.strip():
                        arrived.put(line.strip())
            arrived.put(None)
        except Exception as error:
            arrived.put(error)

    threading.Thread(target=read, daemon=True).start()
    while True:
        items = [arrived.get()]
        items += [arrived.get() for _ in range(arrived.qsize())]
        if rows := [Row(item, options.label or "", "") for item in items if isinstance(item, str)]:
            yield rows
        if isinstance(items[-1], Exception):
            raise items[-1]
        if items[-1] is None:
            return


def text_batches(
    texts: list[str] | None, file: Path | None, options: ReadOptions, check_first: bool = False
) -> Iterator[list[Row]]:
    """With `check_first`, a file gives nothing unless it can be read to its end."""
    if texts and file:
        raise InvalidInput("give either texts or --file, not both")
    if texts:
        yield [Row(text, options.label or "", "") for text in texts]
    elif file:
        from bayestream.files.reader import Reader, read_ahead

        reader = Reader(file, options)
        yield from in_batches(read_ahead(reader) if check_first else reader)
        note(reader.findings.describe())
        warn(reader.findings.warnings())
    else:
        if sys.stdin.isatty():
            note("Type a text on each line; Ctrl-D ends.")
        yield from _live_lines(options)
