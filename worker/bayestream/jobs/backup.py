"""Writing an export, and reading one."""

import gzip
import os
import sys
import zlib
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from bayestream.errors import Damaged, InvalidInput
from bayestream.jobs.check import flaws_of
from bayestream.jobs.mirror import mirrored
from bayestream.problems import problem
from bayestream.store import codec
from bayestream.store.copies import export
from bayestream.store.copies.local import LocalCopy
from bayestream.store.redis.store import RedisStore
from bayestream.upgrade.exports import upgraded
from bayestream.upgrade.seeding import adoption

_STANDARD = Path("-")  # standard input or output
_LONGEST_LINE = 64 * 2**20


def _is_export(path: Path) -> bool:
    try:
        with gzip.open(path) as file:
            return export.MAGIC.encode() in file.read(len(export.MAGIC) + 2)
    except (OSError, EOFError, zlib.error):
        return False


def _may_overwrite(path: Path) -> bool:
    return path.is_file() and (path.stat().st_size == 0 or _is_export(path))


def _write(store: RedisStore, target: Path | BinaryIO) -> None:
    with mirrored(store, "export") as copy, gzip.open(target, "wb", compresslevel=3) as file:
        file.writelines(export.lines(copy))


def _write_to_output(store: RedisStore) -> None:
    if sys.stdout.isatty():
        raise InvalidInput(problem("export_to_terminal"))
    try:
        _write(store, sys.stdout.buffer)
        sys.stdout.buffer.flush()
    except OSError as error:
        raise InvalidInput(
            problem("unwritable_file.standard_output", detail=error.strerror)
        ) from None


def export_model(store: RedisStore, path: Path) -> None:
    store.existing()
    if path == _STANDARD:
        _write_to_output(store)
        return
    if path.exists() and not _may_overwrite(path):
        raise InvalidInput(problem("export_name_taken", path=path))
    unfinished = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        unfinished.touch(mode=0o600)  # It holds users' texts.
        _write(store, unfinished)
        unfinished.replace(path)
    except OSError as error:
        raise InvalidInput(
            problem("unwritable_file.export", path=path, detail=error.strerror)
        ) from None
    finally:
        with suppress(OSError):
            unfinished.unlink()


def read_export(copy: LocalCopy, path: Path) -> None:
    name = "standard input" if path == _STANDARD else path
    try:
        with gzip.open(sys.stdin.buffer if path == _STANDARD else path) as file:
            export.load(copy, upgraded(iter(partial(file.readline, _LONGEST_LINE), b"")))
        for edit in adoption(copy):
            copy.update(partial(edit, copy))
        is_whole = not flaws_of(copy)
    except (gzip.BadGzipFile, zlib.error, EOFError, Damaged, *codec.MALFORMED):
        is_whole = False
    except OSError as error:
        raise InvalidInput(problem("unreadable_file", file=name, cause=error.strerror)) from None
    if not is_whole:
        raise InvalidInput(problem("invalid_export.not_whole", path=name))
