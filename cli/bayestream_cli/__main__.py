"""The entry point."""

import io
import os
import signal
import sys


def main() -> None:
    # Before numpy loads: our arrays are small, and idle BLAS threads would compete with Redis.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Users' text must print in any locale, and with its own line ends on Windows too.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")
    # As an exception, so that a long operation clears up after itself.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    from bayestream_cli.app import app

    # On Windows, typer would expand the * and %NAME% of a text or a pattern, even in quotes.
    app(prog_name="bayestream", windows_expand_args=False)


if __name__ == "__main__":
    main()
