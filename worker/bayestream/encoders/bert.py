"""The graph of the multilingual encoder, made from its published weights.

Mirrors of the hub may carry no ONNX files, and this way every machine gets the same vectors.
"""

from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from bayestream.errors import BadEncoder
from bayestream.problems import problem

_HEADS, _EPSILON, _OPSET = 12, 1e-12, 20


class _Builder:
    def __init__(self, weights: dict[str, Any]) -> None:
        self.weights = weights
        self.nodes: list[Any] = []
        self.constants: dict[str, Any] = {}
        self._numbers = count()

    def _constant(self, array: Any) -> str:
        name = f"c{next(self._numbers)}"
        self.constants[name] = array
        return name

    def run(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """An input is the name of an earlier result, or an array. Returns this result's name."""
        from onnx import helper

        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        result = f"r{next(self._numbers)}"
        self.nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def linear(self, values: str, name: str) -> str:
        product = self.run("MatMul", values, self.weights[f"{name}.weight"].T)
        return self.run("Add", product, self.weights[f"{name}.bias"])

    def normalised(self, values: str, name: str) -> str:
        scale, bias = (self.weights[f"{name}.LayerNorm.{each}"] for each in ("weight", "bias"))
        return self.run("LayerNormalization", values, scale, bias, epsilon=_EPSILON)

    def embeddings(self) -> str:
        words, positions, types = (
            self.weights[f"embeddings.{each}_embeddings.weight"]
            for each in ("word", "position", "token_type")
        )
        # The words' table is most of the model, and loses nothing that matters at half the size.
        found = self.run("Cast", self.run("Gather", words.astype(np.float16), "input_ids"), to=1)
        length = self.run("Shape", "input_ids", start=1)
        placed = self.run("Slice", positions + types[0], np.array([0]), length)
        return self.normalised(self.run("Add", found, placed), "embeddings")

    def layer(self, values: str, name: str, masking: str) -> str:
        def heads(part: str, order: list[int]) -> str:
            projected = self.linear(values, f"{name}.attention.self.{part}")
            split = self.run("Reshape", projected, np.array([0, 0, _HEADS, -1]))
            return self.run("Transpose", split, perm=order)

        width = len(self.weights[f"{name}.output.dense.bias"]) // _HEADS
        scores = self.run("MatMul", heads("query", [0, 2, 1, 3]), heads("key", [0, 2, 3, 1]))
        scores = self.run("Add", self.run("Mul", scores, np.float32(width**-0.5)), masking)
        mixed = self.run("MatMul", self.run("Softmax", scores), heads("value", [0, 2, 1, 3]))
        joined = self.run(
            "Reshape", self.run("Transpose", mixed, perm=[0, 2, 1, 3]), np.array([0, 0, -1])
        )
        attended = self.run("Add", self.linear(joined, f"{name}.attention.output.dense"), values)
        values = self.normalised(attended, f"{name}.attention.output")
        inner = self.run("Gelu", self.linear(values, f"{name}.intermediate.dense"))
        added = self.run("Add", self.linear(inner, f"{name}.output.dense"), values)
        return self.normalised(added, f"{name}.output")


def graph_from(weights: Path) -> bytes:
    try:
        from onnx import TensorProto, helper, numpy_helper
        from safetensors.numpy import load_file
    except ImportError:
        raise BadEncoder(problem("encoder_packages_missing.for_graph")) from None

    builder = _Builder(load_file(weights))
    padding = builder.run("Sub", np.float32(1), builder.run("Cast", "attention_mask", to=1))
    masking = builder.run(
        "Unsqueeze", builder.run("Mul", padding, np.float32(-1e9)), np.array([1, 2])
    )
    values = builder.embeddings()
    number = 0
    while f"encoder.layer.{number}.output.dense.bias" in builder.weights:
        values = builder.layer(values, f"encoder.layer.{number}", masking)
        number += 1
    builder.weights.clear()
    graph = helper.make_graph(
        builder.nodes,
        "bert",
        [
            helper.make_tensor_value_info(name, TensorProto.INT64, ["text", "token"])
            for name in ("input_ids", "attention_mask")
        ],
        [helper.make_tensor_value_info(values, TensorProto.FLOAT, None)],
        [
            numpy_helper.from_array(np.asarray(each), name)
            for name, each in builder.constants.items()
        ],
    )
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", _OPSET)])
    return bytes(model.SerializeToString())
