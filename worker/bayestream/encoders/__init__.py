"""Sentence encoders: texts to small whole-number vectors. Their libraries load only when used."""

import os
import re
import threading
from collections.abc import Mapping
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayestream.errors import BadEncoder
from bayestream.model.settings import SHORT_NAMES
from bayestream.problems import problem
from bayestream.problems.catalogue.encoders import INSTALL as INSTALL

if TYPE_CHECKING:
    from bayestream.encoders.running import Encoder

_LIBRARIES = ("onnxruntime", "tokenizers", "huggingface_hub", "safetensors", "joblib")
_ENGLISH = re.compile(
    r"(?i)\b(all-|multi-qa-|paraphrase-(?!multi|xlm)|(?<!multilingual-)e5-|gte-(small|base|large)$)|-en\b"
)
_MOST_RUNNING = 16
_running: dict[tuple[Path, str], "Encoder"] = {}  # by folder, and the digest that was asked for
_loading = threading.Lock()  # A worker's models start together, and should share one copy.


def is_installed() -> bool:
    return all(map(find_spec, _LIBRARIES))


def is_at_hand(name: str) -> bool:
    """Whether it could be used with no installing and no download."""
    if not is_installed():
        return False
    from bayestream.encoders.fetching import on_disk, pin_of

    return on_disk(name, "", pin_of(name, "")) is not None


def with_full_path(settings: Mapping[str, Any]) -> dict[str, Any]:
    """An encoder's folder must be found from any working directory."""
    name = settings.get("encoder")
    if isinstance(name, os.PathLike) or (
        isinstance(name, str) and name not in SHORT_NAMES and os.path.isdir(name)
    ):
        return {**settings, "encoder": os.path.abspath(name)}
    return dict(settings)


def knows_only_english(name: str) -> bool:
    """As far as its name tells."""
    return bool(_ENGLISH.search(Path(name).name))


def _in_folder(folder: Path, digest: str) -> "Encoder":
    from bayestream.encoders.running import Encoder

    if (folder, digest) not in _running:
        if len(_running) >= _MOST_RUNNING:
            _running.clear()
        encoder = Encoder(folder, digest)
        _running[folder, digest] = _running.setdefault((folder, encoder.digest), encoder)
    return _running[folder, digest]


def identity(name: str) -> tuple[str, str]:
    """Its revision and its digest, for a new model to record."""
    encoder = load(name)
    from bayestream.encoders.fetching import revision_of

    return revision_of(name, encoder.folder), encoder.digest


def load(name: str, revision: str = "", digest: str = "") -> "Encoder":
    """`revision` and `digest` are those that a model recorded, if it has been made."""
    if not is_installed():
        raise BadEncoder(problem("encoder_packages_missing"))
    from bayestream.encoders.fetching import fetched, on_disk, pin_of

    pin = pin_of(name, digest)
    wanted = pin.digest if pin else digest
    with _loading:
        # Whatever else the cache lacks, files with the recorded digest are the right ones.
        if wanted and (folder := on_disk(name, revision, pin)):
            with suppress(BadEncoder):
                if (encoder := _in_folder(folder, wanted)).digest == wanted:
                    return encoder
            _running.pop((folder, wanted), None)
        folder = fetched(name, revision, pin)
        encoder = _in_folder(folder, wanted)
        if wanted in ("", encoder.digest):
            return encoder
        _running.clear()  # So that mended files are seen.
    if pin:
        raise BadEncoder(problem("encoder_changed.pinned", encoder=name, folder=folder.parents[1]))
    raise BadEncoder(
        problem("encoder_changed", encoder=name, recorded=digest[:12], found=encoder.digest[:12])
    )
