"""An encoder's files: in a folder, in the Hugging Face cache, or downloaded to it.

They are a graph, weights, a vocabulary and settings. None is a program.
"""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from bayestream.encoders.layout import (
    POOLING,
    TOKENISER,
    WEIGHTS,
    files_in,
    files_needed,
    graph_among,
)
from bayestream.errors import BadEncoder
from bayestream.model.settings import DEFAULT_ENCODER, MULTILINGUAL_ENCODER
from bayestream.problems import problem

# Other programs fill the cache too, each with only the files that it needs.
_WHOLE = ".bayestream-has-every-file"


class Pin(NamedTuple):
    revision: str
    digest: str
    files: tuple[str, ...]


PINS = {
    DEFAULT_ENCODER: Pin(
        "751bff37182d3f1213fa05d7196b954e230abad9",
        "0566094454ea419d4d47767cebef302f3a41ca7d5c9e379281c488d9c8cea0b6",
        (TOKENISER, "onnx/model_quantized.onnx"),
    ),
    MULTILINGUAL_ENCODER: Pin(
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        "4b2061f84d67f2989a1f5f89fbc16396d3844fe0a8f9acd3abc6e4666a702b83",
        (TOKENISER, POOLING, WEIGHTS),
    ),
}


def pin_of(name: str, digest: str) -> Pin | None:
    """None for a model that was made with other files of that name."""
    pin = PINS.get(name)
    return pin if pin and digest in ("", pin.digest) else None


def revision_of(name: str, folder: Path) -> str:
    """The cache names a folder after its commit."""
    return "" if _is_folder(name) else folder.name


def _is_folder(name: str) -> bool:
    return Path(name).is_absolute() or name.startswith(".")


def _on_hub(name: str, revision: str, pin: Pin | None) -> tuple[str, str]:
    repository, _, asked = name.partition("@")
    if pin:
        return repository, pin.revision
    return repository, revision or asked or "main"


def on_disk(name: str, revision: str, pin: Pin | None) -> Path | None:
    """Unless it is pinned, the folder may still lack some of its files."""
    folder = Path(name)
    if not _is_folder(name):
        from huggingface_hub import try_to_load_from_cache

        repository, revision = _on_hub(name, revision, pin)
        try:
            cached = try_to_load_from_cache(repository, TOKENISER, revision=revision)
        except ValueError:
            raise BadEncoder(
                problem("unknown_encoder", encoder=name, example=DEFAULT_ENCODER)
            ) from None
        if not isinstance(cached, str):
            return None
        folder = Path(cached).parent
    if pin and not all((folder / file).is_file() for file in pin.files):
        return None
    return folder


def _require_graph(name: str, files: list[str]) -> None:
    if not graph_among(files):
        raise BadEncoder(problem("unknown_encoder.no_graph", encoder=name))
    if TOKENISER not in files:
        raise BadEncoder(problem("unknown_encoder.no_tokeniser", encoder=name, file=TOKENISER))


def _download(name: str, revision: str, pin: Pin | None) -> Path:
    from huggingface_hub import hf_hub_download, model_info

    repository, revision = _on_hub(name, revision, pin)
    try:
        if pin:
            files = list(pin.files)
        else:
            published = model_info(repository, revision=revision).siblings or ()
            listed = [each.rfilename for each in published]
            _require_graph(repository, listed)
            files = files_needed(listed)
        paths = {file: hf_hub_download(repository, file, revision=revision) for file in files}
    except BadEncoder:
        raise
    except Exception as error:  # The client lets out those of whichever HTTP library it has.
        failure = problem(
            "encoder_download_failed.pinned" if pin else "encoder_download_failed",
            encoder=name,
            cause=type(error).__name__,
            repository=repository,
            revision=revision,
            files=" ".join(pin.files) if pin else "",
        )
        raise BadEncoder(failure) from error
    folder = Path(paths[TOKENISER]).parent
    with suppress(OSError):
        (folder / _WHOLE).touch()
    return folder


def fetched(name: str, revision: str, pin: Pin | None) -> Path:
    """Uses the network unless every file is known to be here."""
    if _is_folder(name):
        folder = Path(name)
        _require_graph(name, files_in(folder))
        return folder
    found = on_disk(name, revision, pin)
    if found and (pin or ((found / _WHOLE).exists() and graph_among(files_in(found)))):
        return found
    return _download(name, revision, pin)
