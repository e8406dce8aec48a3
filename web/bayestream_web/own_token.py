"""The token that the server makes when it is given none. Only its owner can read the file."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from bayestream import BayestreamError, data_folder


def token_file() -> Path:
    return data_folder() / "token"


def new_token() -> str:
    return secrets.token_hex(24)


def kept_token() -> str:
    """The same at every start, so that scripts and open tabs outlive a restart."""
    path = token_file()
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            with tempfile.TemporaryDirectory(dir=path.parent) as folder:
                made = Path(folder, path.name)
                made.touch(mode=0o600)
                made.write_text(new_token() + "\n", "ascii")
                with suppress(FileExistsError):  # Another server was first.
                    os.link(made, path)
        status = path.lstat()
        token = path.read_text("ascii", errors="replace").strip()
    except OSError as error:
        raise BayestreamError(
            f"cannot keep a token in {path}: {error.strerror}. Set BAYESTREAM_TOKEN instead"
        ) from None
    # Windows has neither owners nor modes of this kind. There, a user's data folder is private.
    if hasattr(os, "getuid") and (status.st_uid != os.getuid() or status.st_mode & 0o077):
        raise BayestreamError(
            f"other users can read or change {path}: delete it, to get a new token"
        )
    if not (token.isascii() and token.isalnum()):
        raise BayestreamError(f"{path} does not hold a token: delete it, to get a new one")
    return token
