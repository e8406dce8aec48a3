"""The entry point."""

import os


def main() -> None:
    # Before numpy loads: our arrays are small, and idle BLAS threads would compete with Redis.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from bayestream_cli.app import app

    app(prog_name="bayestream")


if __name__ == "__main__":
    main()
