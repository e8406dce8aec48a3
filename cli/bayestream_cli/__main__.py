"""The entry point."""

import io
import os
import sys


def main() -> None:
    # Before numpy loads: our arrays are small, and idle BLAS threads would compete with Redis.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):  # Users' text must print in any locale.
        sys.stdout.reconfigure(encoding="utf-8")
    from bayestream_cli.app import app

    app(prog_name="bayestream")


if __name__ == "__main__":
    main()
