"""A tiny encoder in a folder, and the real one."""

from functools import cache

import numpy as np
import orjson
from onnx import TensorProto, helper, numpy_helper, save

from bayestream import BayestreamError, encoders
from bayestream.model.settings import DEFAULT_ENCODER
from tests.support import need

# The words of a topic lie close together.
TOPICS = {
    "money": ["money", "cash", "refund", "invoice", "payment", "coins"],
    "food": ["food", "lunch", "pizza", "dinner", "soup", "bread"],
    "travel": ["travel", "flight", "train", "hotel", "ticket", "ferry"],
}
_SPECIAL = ["[PAD]", "[UNK]"]


def _tokeniser(words):
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    return {
        "version": "1.0",
        "added_tokens": [
            {"id": number, "content": token, "special": True, **flags}
            for number, token in enumerate(_SPECIAL)
        ],
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {
            "type": "WordLevel",
            "unk_token": "[UNK]",
            "vocab": {word: number for number, word in enumerate(_SPECIAL + words)},
        },
    }


def tiny_encoder(folder, width=16, seed=0, pooling=None):
    chance = np.random.default_rng(seed)
    groups = [
        chance.normal(size=width) + 0.4 * chance.normal(size=(len(words), width))
        for words in TOPICS.values()
    ]
    table = np.vstack([0.1 * chance.normal(size=(len(_SPECIAL), width)), *groups])
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "input_ids"], ["states"])],
        "tiny",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["text", "token"])],
        [helper.make_tensor_value_info("states", TensorProto.FLOAT, ["text", "token", width])],
        [numpy_helper.from_array(table.astype(np.float32), "table")],
    )
    (folder / "1_Pooling").mkdir(parents=True, exist_ok=True)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    save(model, folder / "model.onnx")
    words = [word for words in TOPICS.values() for word in words]
    (folder / "tokenizer.json").write_bytes(orjson.dumps(_tokeniser(words)))
    if pooling:
        config = orjson.dumps({f"pooling_mode_{pooling}": True})
        (folder / "1_Pooling" / "config.json").write_bytes(config)
    return str(folder)


@cache
def _why_not_real():
    try:
        encoders.load(DEFAULT_ENCODER)
    except BayestreamError as error:
        return str(error)
    return None


def real_encoder():
    need(not _why_not_real(), _why_not_real())
    return encoders.load(DEFAULT_ENCODER)
