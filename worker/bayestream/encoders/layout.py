"""What the files of a sentence-transformers model say: its graph, and the steps around that."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from bayestream.arrays import Floats

TOKENISER, POOLING, WEIGHTS = "tokenizer.json", "1_Pooling/config.json", "model.safetensors"
_MODULES, _PROMPTS = "modules.json", "config_sentence_transformers.json"
_TRANSFORMER = "sentence_bert_config.json"
# The first that is there is used.
_GRAPHS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_OF_A_MODULE = re.compile(r"\d+_\w+/(config\.json|model\.safetensors)")
_POOLINGS = {
    "mean": "mean_tokens",
    "cls": "cls_token",
    "max": "max_tokens",
    "lasttoken": "lasttoken",
}
_ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    "Identity": lambda values: values,
    "Tanh": np.tanh,
    "ReLU": lambda values: np.maximum(values, 0),
}

Step = Callable[[Floats], Floats]


class Unsupported(ValueError):
    pass


def files_in(folder: Path) -> list[str]:
    found = (path for depth in ("*", "*/*") for path in folder.glob(depth) if path.is_file())
    return [path.relative_to(folder).as_posix() for path in found]


def graph_among(files: Sequence[str]) -> str | None:
    others = sorted(name for name in files if re.fullmatch(r"(onnx/)?[^/]+\.onnx", name))
    return next((name for name in (*_GRAPHS, *others) if name in files), None)


def weights_beside(graph: str, files: Sequence[str]) -> list[str]:
    """A large graph has its weights in a file of their own."""
    return [name for name in files if name in (f"{graph}_data", f"{graph}.data")]


def files_needed(files: Sequence[str]) -> list[str]:
    """The graph comes last, since it is what a download is most likely to break off in."""
    graph = graph_among(files) or ""
    settings = (TOKENISER, _MODULES, _PROMPTS, _TRANSFORMER)
    small = [name for name in files if name in settings or _OF_A_MODULE.fullmatch(name)]
    return [*small, *weights_beside(graph, files), graph]


def _settings(path: Path) -> Any:
    return orjson.loads(path.read_bytes()) if path.is_file() else {}


def pooling_in(path: Path) -> str:
    """Older versions wrote a flag for each mode, and newer ones write its name."""
    if not (config := _settings(path)):
        return _POOLINGS["mean"]
    if named := config.get("pooling_mode"):
        names = [named] if isinstance(named, str) else named
        chosen = [_POOLINGS.get(name, name) for name in names]
    else:
        flags = (key for key, value in config.items() if key.startswith("pooling_mode_") and value)
        chosen = [key.removeprefix("pooling_mode_") for key in flags]
    if len(chosen) != 1 or chosen[0] not in _POOLINGS.values():
        raise Unsupported(
            f"its pooling is {' and '.join(chosen) or 'none'}, "
            f"and must be one of {', '.join(_POOLINGS)}"
        )
    return str(chosen[0])


def unit_length(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    return scaled


@dataclass
class Extras:
    """What a model does besides its graph and its pooling. Most do nothing that matters."""

    prompt: str = ""
    lower_case: bool = False
    most_tokens: int | None = None
    steps: list[Step] = field(default_factory=list)  # after the pooling
    evidence: list[bytes] = field(default_factory=list)  # all of this, for the digest

    def _add_dense(self, folder: Path) -> None:
        from safetensors.numpy import load

        activation = _settings(folder / "config.json").get("activation_function", "Tanh")
        if (name := activation.rpartition(".")[2]) not in _ACTIVATIONS:
            raise Unsupported(
                f"its layer {folder.name} has the activation {name}, which is not supported"
            )
        if not (folder / WEIGHTS).is_file():
            raise Unsupported(
                f"its layer {folder.name} has no {WEIGHTS}, and no other weights are read"
            )
        data = (folder / WEIGHTS).read_bytes()
        tensors = load(data)
        if others := tensors.keys() - {"linear.weight", "linear.bias"}:
            raise Unsupported(f"its layer {folder.name} has {min(others)}, which is not supported")
        weight, bias = tensors["linear.weight"].T, tensors.get("linear.bias", 0)
        self.steps.append(lambda vectors: _ACTIVATIONS[name](vectors @ weight + bias))
        self.evidence += (name.encode(), data)

    @classmethod
    def of(cls, folder: Path, most_tokens: int) -> "Extras":
        prompts, transformer = _settings(folder / _PROMPTS), _settings(folder / _TRANSFORMER)
        prompt = (prompts.get("prompts") or {}).get(prompts.get("default_prompt_name")) or ""
        limit = transformer.get("max_seq_length") or most_tokens
        extras = cls(
            prompt=prompt,
            lower_case=bool(transformer.get("do_lower_case")),
            most_tokens=limit if limit < most_tokens else None,
        )
        if prompt or extras.lower_case or extras.most_tokens:
            extras.evidence.append(orjson.dumps([prompt, extras.lower_case, extras.most_tokens]))
        if prompt and _settings(folder / POOLING).get("include_prompt") is False:
            raise Unsupported(
                "its pooling leaves out the prompt (include_prompt), which is not supported"
            )
        for module in _settings(folder / _MODULES):
            kind, path = module["type"].rpartition(".")[2], module["path"]
            if kind == "Dense":
                extras._add_dense(folder / Path(path).name)
            elif kind == "Normalize":
                extras.steps.append(unit_length)
            elif (kind, path) not in (("Transformer", ""), ("Pooling", Path(POOLING).parent.name)):
                raise Unsupported(
                    f"it has the module {kind} in {path or '.'!r}, which is not supported"
                )
        return extras
