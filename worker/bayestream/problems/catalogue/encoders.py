"""Fetching and running an encoder."""

from bayestream.problems.templates import Wording

INSTALL = "pip install 'bayestream[semantic]'"
_ADMIN_INSTALLS = f"an admin can add them with “{INSTALL}”"
_CANNOT_DOWNLOAD = "cannot download the encoder {encoder} ({cause}). "
_ADMIN_FETCHES = "An admin can let this machine reach Hugging Face, or copy the encoder to it"

WORDINGS = {
    "encoder_packages_missing": Wording(
        "the semantic kind needs more packages: ", cli=INSTALL, page=_ADMIN_INSTALLS
    ),
    "encoder_packages_missing.for_graph": Wording(
        "this encoder needs more packages: ", cli=INSTALL, page=_ADMIN_INSTALLS
    ),
    "unknown_encoder": Wording(
        "the encoder {encoder!r} is neither a folder nor a name such as {example}"
    ),
    "unknown_encoder.no_graph": Wording(
        "there is no encoder in {encoder}: it has no ONNX graph. ",
        cli="To export one, run `pip install 'optimum-onnx[onnxruntime]' sentence-transformers && "
        "optimum-cli export onnx --model {encoder:shell} exported`, "
        "and then pass --encoder exported",
        page="An admin can export one, or choose another encoder",
    ),
    "unknown_encoder.no_tokeniser": Wording("there is no encoder in {encoder}: it has no {file}"),
    "encoder_download_failed": Wording(
        _CANNOT_DOWNLOAD,
        cli="Check its name, and run `hf download {repository} --revision {revision}` where there "
        "is a network; if that is on another machine, pass a copy of the folder that it prints as "
        "--encoder",
        page=_ADMIN_FETCHES,
    ),
    "encoder_download_failed.pinned": Wording(
        _CANNOT_DOWNLOAD,
        cli="Check its name, and run `hf download {repository} {files} --revision {revision}` "
        "where there is a network; if that is on another machine, copy its ~/.cache/huggingface "
        "here",
        page=_ADMIN_FETCHES,
    ),
    "encoder_changed": Wording(
        "the model was made with another encoder than {encoder} is here "
        "(digest {recorded}, not {found}): ",
        cli="put back the files that made it, or `rebuild` it",
        page="an admin can put back the files that made it, or rebuild it",
    ),
    "encoder_changed.pinned": Wording(
        "the files of {encoder} are not those published: ",
        cli="delete {folder}",
        page="an admin can delete {folder}",
    ),
    "unusable_encoder": Wording("cannot use the encoder in {folder}: {cause}"),
    "unusable_encoder.damaged": Wording(
        "{file} is damaged or cut short: get it again, after deleting {path}"
    ),
    "encoder_failed": Wording("the encoder in {folder} failed with {cause}"),
}
