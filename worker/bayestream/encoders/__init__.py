"""Sentence encoders: texts to small whole-number vectors. Their libraries load only when used."""

import os
import threading
from collections.abc import Mapping
from functools import lru_cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from bayestream.errors import BayestreamError

if TYPE_CHECKING:
    from bayestream.encoders.running import Encoder

INSTALL = "pip install 'bayestream[semantic]'"
_LIBRARIES = ("onnxruntime", "tokenizers", "huggingface_hub")
_loading = threading.Lock()  # A worker's models start together, and should share one copy.


def is_installed() -> bool:
    return all(map(find_spec, _LIBRARIES))


def is_at_hand(name: str) -> bool:
    """Whether it could be used with no installing and no download."""
    if not is_installed():
        return False
    from bayestream.encoders.fetching import on_disk

    return on_disk(name, "") is not None


def with_full_path(settings: Mapping[str, Any]) -> dict[str, Any]:
    """An encoder's folder must be found from any working directory."""
    name = settings.get("encoder")
    if isinstance(name, os.PathLike) or (isinstance(name, str) and os.path.isdir(name)):
        return {**settings, "encoder": os.path.abspath(name)}
    return dict(settings)


@lru_cache(maxsize=8)
def _running(folder: str) -> "Encoder":
    from bayestream.encoders.running import Encoder

    return Encoder(folder)


def identity(name: str) -> tuple[str, str]:
    """Its revision and its digest, for a new model to record."""
    encoder = load(name)
    from bayestream.encoders.fetching import revision_of

    return revision_of(name, encoder.folder), encoder.digest


def load(name: str, revision: str = "", digest: str = "") -> "Encoder":
    """`revision` and `digest` are those that a model recorded, if it has been made."""
    if not is_installed():
        raise BayestreamError(f"the semantic kind needs more packages: {INSTALL}")
    from bayestream.encoders.fetching import PINS, fetched

    with _loading:
        folder = fetched(name, revision)
        encoder = _running(str(folder))
    if name in PINS and encoder.digest != PINS[name].digest:
        problem = f"the files of {name} are not those published: delete {folder.parents[1]}"
    elif digest and encoder.digest != digest:
        problem = (
            f"the model was made with another encoder than {name} is here (digest {digest:.12}, "
            f"not {encoder.digest:.12}): put back the files that made it, or `rebuild` it"
        )
    else:
        return encoder
    _running.cache_clear()  # So that mended files are seen.
    raise BayestreamError(problem)
