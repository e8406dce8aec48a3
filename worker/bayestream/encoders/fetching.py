"""An encoder's files: in a folder, in the Hugging Face cache, or downloaded to it.

They are a graph, a vocabulary and a choice of pooling. None is a program.
"""

from pathlib import Path
from typing import NamedTuple

from bayestream.errors import BayestreamError
from bayestream.model.settings import DEFAULT_ENCODER

TOKENISER, POOLING = "tokenizer.json", "1_Pooling/config.json"
# The first that is there is used.
_GRAPHS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_NEEDED = f"{TOKENISER} and one of {', '.join(_GRAPHS)}"


class Pin(NamedTuple):
    revision: str
    digest: str
    files: tuple[str, ...]


PINS = {
    DEFAULT_ENCODER: Pin(
        "751bff37182d3f1213fa05d7196b954e230abad9",
        "0566094454ea419d4d47767cebef302f3a41ca7d5c9e379281c488d9c8cea0b6",
        (TOKENISER, _GRAPHS[0]),
    )
}


def graph_in(folder: Path) -> Path | None:
    return next((folder / name for name in _GRAPHS if (folder / name).is_file()), None)


def revision_of(name: str, folder: Path) -> str:
    """The cache names a folder after its commit."""
    return "" if _is_folder(name) else folder.name


def _is_folder(name: str) -> bool:
    return Path(name).is_absolute() or name.startswith(".")


def _on_hub(name: str, revision: str) -> tuple[str, str]:
    repository, _, asked = name.partition("@")
    return repository, PINS[name].revision if name in PINS else revision or asked or "main"


def on_disk(name: str, revision: str) -> Path | None:
    folder = Path(name)
    if not _is_folder(name):
        from huggingface_hub import try_to_load_from_cache

        repository, revision = _on_hub(name, revision)
        try:
            cached = try_to_load_from_cache(repository, TOKENISER, revision=revision)
        except ValueError:
            raise BayestreamError(
                f"the encoder {name!r} is neither a folder nor a name such as {DEFAULT_ENCODER}"
            ) from None
        if not isinstance(cached, str):
            return None
        folder = Path(cached).parent
    return folder if graph_in(folder) and (folder / TOKENISER).is_file() else None


def _files(name: str, repository: str, revision: str) -> tuple[str, ...]:
    """The graph comes last, so that a download which has it is whole."""
    if name in PINS:
        return PINS[name].files
    from huggingface_hub import model_info

    listed = {each.rfilename for each in model_info(repository, revision=revision).siblings or ()}
    graphs = [graph for graph in _GRAPHS if graph in listed]
    if not (graphs and TOKENISER in listed):
        raise BayestreamError(f"{repository} is no ONNX encoder: it needs {_NEEDED}")
    return (*listed & {POOLING}, TOKENISER, graphs[0])


def _download(name: str, revision: str) -> None:
    from huggingface_hub import hf_hub_download

    repository, revision = _on_hub(name, revision)
    files = PINS[name].files if name in PINS else ()
    try:
        for file in _files(name, repository, revision):
            hf_hub_download(repository, file, revision=revision)
    except BayestreamError:
        raise
    except Exception as error:  # The client lets out those of whichever HTTP library it has.
        command = " ".join(["hf download", repository, *files, "--revision", revision])
        raise BayestreamError(
            f"cannot download the encoder {name} ({type(error).__name__}). Check its name, and "
            f"run `{command}` where there is a network; if that is on another machine, copy its "
            "~/.cache/huggingface here"
        ) from error


def fetched(name: str, revision: str) -> Path:
    """Uses the network only if the files are not here."""
    if not (on_disk(name, revision) or _is_folder(name)):
        _download(name, revision)
    if folder := on_disk(name, revision):
        return folder
    raise BayestreamError(f"there is no encoder in {name}: it needs {_NEEDED}")
