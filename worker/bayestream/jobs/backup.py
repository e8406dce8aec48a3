"""Export and import."""

import gzip
import os
import secrets
import zlib
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from bayestream.errors import Damaged, InvalidInput
from bayestream.jobs.check import problems_of
from bayestream.jobs.mirror import mirrored
from bayestream.store import codec
from bayestream.store.change import Change
from bayestream.store.copies import export
from bayestream.store.copies.local import LocalCopy
from bayestream.store.copies.staging import staging, swap_in, upload
from bayestream.store.redis import predictions
from bayestream.store.redis.lease import leased
from bayestream.store.redis.store import RedisStore
from bayestream.upgrade.exports import upgraded
from bayestream.upgrade.seeding import adoption

_LONGEST_LINE = 64 * 2**20


def _is_export(path: Path) -> bool:
    try:
        with gzip.open(path) as file:
            return export.MAGIC.encode() in file.read(len(export.MAGIC) + 2)
    except (OSError, EOFError, zlib.error):
        return False


def export_model(store: RedisStore, path: Path) -> None:
    store.existing()
    if path.exists() and (not path.is_file() or (path.stat().st_size and not _is_export(path))):
        raise InvalidInput(f"{path} exists and is not an earlier export: choose another name")
    unfinished = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        unfinished.touch(mode=0o600)  # It holds users' texts.
        with (
            gzip.open(unfinished, "wb", compresslevel=3) as file,
            mirrored(store, "export") as copy,
        ):
            file.writelines(export.lines(copy))
        unfinished.replace(path)
    except OSError as error:
        raise InvalidInput(f"cannot write {path}: {error.strerror}") from None
    finally:
        with suppress(OSError):
            unfinished.unlink()


def _read(copy: LocalCopy, path: Path) -> None:
    try:
        with gzip.open(path) as file:
            export.load(copy, upgraded(iter(partial(file.readline, _LONGEST_LINE), b"")))
        for edit in adoption(copy):
            copy.update(partial(edit, copy))
        is_whole = not problems_of(copy)
    except (gzip.BadGzipFile, zlib.error, EOFError, Damaged, *codec.MALFORMED):
        is_whole = False
    except OSError as error:
        raise InvalidInput(f"cannot read {path}: {error.strerror}") from None
    if not is_whole:
        raise InvalidInput(
            f"{path} is not a whole Bayestream export: it is cut, damaged or another kind of "
            "file. Nothing was changed."
        )


def import_model(store: RedisStore, path: Path, replace: bool) -> None:
    def refuse_to_overwrite(exists: bool) -> None:
        if exists and not replace:
            raise InvalidInput(
                f"model {store.name} already exists: pass --replace, or choose another name"
            )

    def swap() -> None:
        change = Change.to(store.head_to_replace(store.hold_still))
        refuse_to_overwrite(change.parent.exists)
        swap_in(store, staged, change, is_import=True)
        change.state.numbering = numbering
        change.drops_answers = not change.settings.keeps_answers
        store.commit(change)

    refuse_to_overwrite(store.head_to_replace(store.read).exists)
    store.require_safe_server()
    with closing(LocalCopy(store.name)) as copy:
        _read(copy, path)
        with leased(store, "import") as lease, staging(lease) as staged:
            upload(copy, staged)
            numbering = secrets.randbits(31)
            predictions.restore(store, copy, numbering)
            store.retrying(swap)
