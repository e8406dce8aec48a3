"""An ONNX encoder at work."""

import hashlib
import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

# Otherwise onnxruntime makes a device id and queues reports, as soon as it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
import tokenizers
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument, InvalidProtobuf
from safetensors import SafetensorError
from xxhash import xxh3_128_digest

from bayestream.arrays import Floats, Ints, Vectors
from bayestream.encoders import layout
from bayestream.encoders.bert import graph_from
from bayestream.encoders.fetching import PINS
from bayestream.encoders.layout import POOLING, TOKENISER, WEIGHTS, Extras
from bayestream.errors import BadEncoder
from bayestream.problems import problem

# These three shape the vectors, and so belong to the storage format.
_MOST_TOKENS, _MOST_CHARACTERS = 128, 4096
_UNIT = 254  # the length of a vector

_TOKENS_PER_RUN = 512
_MOST_THREADS = 8
_REMEMBERED = 10_000  # vectors, so that a batch which is tried again is not encoded again


def _file_digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _joined(digests: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(digests)).hexdigest()


def _splitter(vocabulary: str, most: int) -> tuple[Callable[[str], list[int]], set[int]]:
    """A text's tokens, and those that mean nothing. `tokenizers` changed its calls at 1.0."""
    tokeniser: Any = tokenizers.Tokenizer.from_str(vocabulary)
    if hasattr(tokeniser, "compile"):
        tokeniser = tokeniser.compile()
        options = {"padding": None, "truncation": tokenizers.Truncation(most)}
        added = tokeniser.added_tokens
    else:
        tokeniser.no_padding()
        tokeniser.enable_truncation(most)
        options = {}
        added = tokeniser.get_added_tokens_decoder()
    special = {number for number, token in added.items() if token.special}
    return lambda text: tokeniser.encode(text, **options).ids, special


def _threads() -> int:
    """Unlike Python's own count, joblib's heeds a container's CPU quota."""
    import joblib  # It takes a while to load, and a single text needs no threads.

    return min(int(joblib.cpu_count()), _MOST_THREADS)


def _runs(lengths: Sequence[int]) -> Iterator[list[int]]:
    """Texts of like length, so that little is padding."""
    run: list[int] = []
    for text in sorted(range(len(lengths)), key=lengths.__getitem__):
        if (len(run) + 1) * lengths[text] > _TOKENS_PER_RUN:
            yield run
            run = []
        run.append(text)
    yield run


class Encoder:
    """Threads may share it."""

    def __init__(self, folder: str | Path, digest: str = "") -> None:
        """Of the ways to read the folder, it takes the one that has this digest, if any has."""
        self.folder = Path(folder)
        self.remembers = _REMEMBERED
        self._recent: OrderedDict[bytes, bytes] = OrderedDict()
        self._lock = threading.Lock()
        try:
            self._open(digest)
            longest_text = [0] * (self._extras.most_tokens or _MOST_TOKENS)
            self.width: int = self._run([longest_text]).shape[1]
        except Exception as error:  # Neither library has a root for its errors.
            raise BadEncoder(
                problem("unusable_encoder", folder=folder, cause=str(error)[:300])
            ) from error

    def _open(self, wanted: str) -> None:
        folder = self.folder
        files = layout.files_in(folder)
        is_built = any(pin.digest == wanted and WEIGHTS in pin.files for pin in PINS.values())
        graph = WEIGHTS if is_built else layout.graph_among(files) or "model.onnx"
        self._pooling = layout.pooling_in(folder / POOLING)
        beside = layout.weights_beside(graph, files)
        digests = [_file_digest(folder / name) for name in (graph, TOKENISER)]
        digests.append(hashlib.sha256(self._pooling.encode()).digest())
        digests += (_file_digest(folder / name) for name in beside)
        # A model that was made without the extras must go on getting the same vectors.
        self._extras = Extras() if _joined(digests) == wanted else Extras.of(folder, _MOST_TOKENS)
        self.digest = _joined([*digests, *self._extras.evidence])

        vocabulary = (folder / TOKENISER).read_text("utf-8")
        self._tokens_of, self._meaningless = _splitter(
            vocabulary, self._extras.most_tokens or _MOST_TOKENS
        )
        self._meaningless.update(self._tokens_of(self._extras.prompt))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Whole runs side by side use the cores better.
        options.log_severity_level = 4
        for name in beside:  # The runtime would not follow the cache's links to them.
            data = np.fromfile(folder / name, np.uint8)
            options.add_external_initializers_from_files_in_memory(
                [Path(name).name], [data], [len(data)]
            )
        onnxruntime.disable_telemetry_events()  # The host program may have imported it first.
        try:
            model = graph_from(folder / graph) if is_built else (folder / graph).read_bytes()
            self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        except (InvalidProtobuf, InvalidArgument, SafetensorError):
            path = (folder / graph).resolve()
            raise BadEncoder(problem("unusable_encoder.damaged", file=graph, path=path)) from None
        self._inputs = [each.name for each in self._session.get_inputs()]
        outputs = [each.name for each in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]

    def _pooled(self, states: Floats, mask: Ints) -> Floats:
        if states.ndim == 2:  # The graph has all the steps.
            return states
        pooled: Floats
        if self._pooling == "cls_token":
            pooled = states[:, 0]
        elif self._pooling == "lasttoken":
            pooled = states[np.arange(len(mask)), mask.sum(axis=1) - 1]
        elif self._pooling == "max_tokens":
            pooled = np.where(mask[:, :, None], states, -np.inf).max(axis=1)
        else:
            sums = (mask[:, None, :].astype(np.float32) @ states)[:, 0]
            pooled = sums / mask.sum(axis=1, keepdims=True)
        for step in self._extras.steps:
            pooled = step(pooled)
        return pooled

    def _run(self, texts: Sequence[Sequence[int]]) -> Vectors:
        ids, mask, types = np.zeros((3, len(texts), max(map(len, texts))), np.int64)
        for row, tokens in enumerate(texts):
            ids[row, : len(tokens)] = tokens
            mask[row, : len(tokens)] = 1
        given = {"input_ids": ids, "attention_mask": mask, "token_type_ids": types}
        given["position_ids"] = types + np.arange(ids.shape[1])
        inputs = {name: given[name] for name in self._inputs if name in given}
        (states,) = self._session.run([self._output], inputs)
        pooled = np.nan_to_num(self._pooled(states.astype(np.float32, copy=False), mask))
        vectors: Vectors = np.rint(layout.unit_length(pooled) * _UNIT).clip(-127, 127).astype("i1")
        return vectors

    def encode_afresh(self, texts: Sequence[str]) -> Vectors:
        """A text of which the encoder knows nothing has a vector of zeros."""
        prompted = (self._extras.prompt + text[:_MOST_CHARACTERS] for text in texts)
        tokens = [
            self._tokens_of(text.lower() if self._extras.lower_case else text) for text in prompted
        ]
        known = [n for n, ids in enumerate(tokens) if not self._meaningless.issuperset(ids)]
        vectors = np.zeros((len(texts), self.width), np.int8)

        def fill(run: list[int]) -> None:
            rows = [known[each] for each in run]
            vectors[rows] = self._run([tokens[row] for row in rows])

        runs = list(_runs([len(tokens[row]) for row in known])) if known else []
        try:
            if len(runs) == 1:
                fill(runs[0])
            else:
                with ThreadPoolExecutor(_threads()) as pool:
                    list(pool.map(fill, runs))
        except Exception as error:  # No message is to blame, so none must go to `dead`.
            failure = problem("encoder_failed", folder=self.folder, cause=type(error).__name__)
            raise BadEncoder(failure) from error
        return vectors

    def encode(self, texts: Sequence[str]) -> Vectors:
        keys = [xxh3_128_digest(text[:_MOST_CHARACTERS].encode()) for text in texts]
        with self._lock:
            found = {key: self._recent[key] for key in keys if key in self._recent}
        if new := {key: text for key, text in zip(keys, texts, strict=True) if key not in found}:
            fresh = dict(zip(new, map(bytes, self.encode_afresh([*new.values()])), strict=True))
            found |= fresh
            with self._lock:
                self._recent.update(fresh)
                while len(self._recent) > self.remembers:
                    self._recent.popitem(last=False)
        data = b"".join(map(found.__getitem__, keys))
        return np.frombuffer(data, np.int8).reshape(len(texts), self.width)
