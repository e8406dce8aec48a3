"""An ONNX encoder at work."""

import hashlib
import os
import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# Otherwise onnxruntime makes a device id and queues reports, as soon as it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
import orjson
from tokenizers import Tokenizer, Truncation
from xxhash import xxh3_128_digest

from bayestream.arrays import Floats, Ints, Vectors
from bayestream.encoders.fetching import POOLING, TOKENISER, graph_in
from bayestream.errors import BayestreamError

# These three shape the vectors, and so belong to the storage format.
_MOST_TOKENS, _MOST_CHARACTERS = 128, 4096
_UNIT = 254  # the length of a vector

_TOKENS_PER_RUN = 512
_MOST_THREADS = 8
_REMEMBERED = 10_000  # vectors, so that a batch which is tried again is not encoded again
_POOLINGS = ("mean_tokens", "cls_token", "max_tokens", "lasttoken")


def _pooling(folder: Path) -> str:
    if not (folder / POOLING).is_file():
        return _POOLINGS[0]
    config = orjson.loads((folder / POOLING).read_bytes())
    chosen = [
        key.removeprefix("pooling_mode_")
        for key, value in config.items()
        if key.startswith("pooling_mode_") and value
    ]
    if len(chosen) != 1 or chosen[0] not in _POOLINGS:
        raise ValueError(f"{POOLING} must choose one of {', '.join(_POOLINGS)}")
    return str(chosen[0])


def _threads() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_THREADS)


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

    def __init__(self, folder: str) -> None:
        self.folder = Path(folder)
        self.remembers = _REMEMBERED
        self._recent: OrderedDict[bytes, bytes] = OrderedDict()
        self._lock = threading.Lock()
        try:
            self._open()
            self.width: int = self._run([[0] * _MOST_TOKENS]).shape[1]
        except Exception as error:  # Neither library has a root for its errors.
            raise BayestreamError(f"cannot use the encoder in {folder}: {error!s:.300}") from error

    def _open(self) -> None:
        graph = (graph_in(self.folder) or self.folder).read_bytes()
        vocabulary, self._pooling = (self.folder / TOKENISER).read_bytes(), _pooling(self.folder)
        parts = (graph, vocabulary, self._pooling.encode())
        digests = b"".join(hashlib.sha256(part).digest() for part in parts)
        self.digest = hashlib.sha256(digests).hexdigest()

        self._tokeniser = Tokenizer.from_str(vocabulary.decode()).compile()
        added = self._tokeniser.added_tokens
        self._meaningless = {number for number, token in added.items() if token.special}
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Whole runs side by side use the cores better.
        options.log_severity_level = 4
        onnxruntime.disable_telemetry_events()  # The host program may have imported it first.
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]
        outputs = [each.name for each in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]

    def _pooled(self, states: Floats, mask: Ints) -> Floats:
        pooled: Floats
        if states.ndim == 2:
            pooled = states
        elif self._pooling == "cls_token":
            pooled = states[:, 0]
        elif self._pooling == "lasttoken":
            pooled = states[np.arange(len(mask)), mask.sum(axis=1) - 1]
        elif self._pooling == "max_tokens":
            pooled = np.where(mask[:, :, None], states, -np.inf).max(axis=1)
        else:
            pooled = (mask[:, None, :].astype(np.float32) @ states)[:, 0]
        return pooled

    def _run(self, texts: Sequence[Sequence[int]]) -> Vectors:
        ids, mask, types = np.zeros((3, len(texts), max(map(len, texts))), np.int64)
        for row, tokens in enumerate(texts):
            ids[row, : len(tokens)], mask[row, : len(tokens)] = tokens, 1
        given = {"input_ids": ids, "attention_mask": mask, "token_type_ids": types}
        inputs = {name: given[name] for name in self._inputs if name in given}
        (states,) = self._session.run([self._output], inputs)
        pooled = np.nan_to_num(self._pooled(states.astype(np.float32, copy=False), mask))
        lengths = np.maximum(np.linalg.norm(pooled, axis=1, keepdims=True), 1e-12)
        vectors: Vectors = np.rint(pooled / lengths * _UNIT).clip(-127, 127).astype("i1")
        return vectors

    def encode_afresh(self, texts: Sequence[str]) -> Vectors:
        """A text of which the encoder knows nothing has a vector of zeros."""
        encode, truncation = self._tokeniser.encode, Truncation(_MOST_TOKENS)
        tokens = [
            encode(text[:_MOST_CHARACTERS], padding=None, truncation=truncation).ids
            for text in texts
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
            failure = type(error).__name__
            raise BayestreamError(f"the encoder in {self.folder} failed with {failure}") from error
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
