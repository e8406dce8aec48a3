"""The entry point."""

import io
import os
import signal
import sys


def main() -> None:
    # Before numpy loads: our arrays are small, and idle BLAS threads would compete with Redis.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):  # Users' text must print in any locale.
        sys.stdout.reconfigure(encoding="utf-8")
    # As an exception, so that a long operation clears up after itself.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    from bayestream_cli.app import app

    app(prog_name="bayestream")


if __name__ == "__main__":
    main()
