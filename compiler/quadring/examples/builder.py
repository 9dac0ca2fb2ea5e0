"""Builds small ONNX models with seeded weights."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper


@dataclass(frozen=True)
class Value:
    """A tensor of the model being built."""

    name: str
    shape: tuple[int, ...]

    @property
    def channels(self) -> int:
        return self.shape[1]

    @property
    def size(self) -> tuple[int, ...]:
        return self.shape[2:]


@dataclass(frozen=True)
class Network:
    """A float model, and a stack of inputs that suit it."""

    model: onnx.ModelProto
    samples: NDArray[np.float32]

    def write(self, folder: Path, stem: str = "network") -> tuple[Path, Path]:
        """Returns the paths of the model and of its calibration stack."""
        folder.mkdir(parents=True, exist_ok=True)
        model, calibration = folder / f"{stem}.onnx", folder / f"{stem}_calibration.npy"
        onnx.save(self.model, model)
        np.save(calibration, self.samples)
        return model, calibration


class Builder:
    """Each method appends nodes and returns the value that they compute."""

    def __init__(self, rng: np.random.Generator, shape: Sequence[int], opset: int = 17) -> None:
        self.rng = rng
        self.input = Value("input", tuple(shape))
        self.opset = opset
        self.scope = ""  # put before the names of new nodes
        self._opsets = [helper.make_opsetid("", opset)]
        self._nodes: list[onnx.NodeProto] = []
        self._constants: dict[str, onnx.TensorProto] = {}
        self._types = {"input": helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, shape)}

    def nodes(self, op: str, *inputs: Any, outputs: int, **attributes: Any) -> list[Value]:
        """Any operator. An input is a value, a constant, or None to leave it out."""
        name = f"{self.scope}{op.lower()}{len(self._nodes)}"
        names = [f"{name}_{index}" for index in range(outputs)]
        node = helper.make_node(op, [self._name(x) for x in inputs], names, name, **attributes)
        schema = onnx.defs.get_schema(op, self.opset)
        constants = {each: self._constants[each] for each in node.input if each in self._constants}
        types = onnx.shape_inference.infer_node_outputs(schema, node, self._types, constants)
        self._types.update(types)
        self._nodes.append(node)
        return [
            Value(each, tuple(dim.dim_value for dim in types[each].tensor_type.shape.dim))
            for each in names
        ]

    def node(self, op: str, *inputs: Any, **attributes: Any) -> Value:
        """An operator with one output."""
        return self.nodes(op, *inputs, outputs=1, **attributes)[0]

    def _name(self, operand: Any) -> str:
        if operand is None or isinstance(operand, Value):
            return operand.name if operand else ""
        array = np.asarray(operand)
        name = f"constant{len(self._constants)}"
        tensor = numpy_helper.from_array(
            array.astype(np.float32) if array.dtype == np.float64 else array, name
        )
        self._constants[name] = tensor
        self._types[name] = helper.make_tensor_type_proto(tensor.data_type, array.shape)
        return name

    def weights(self, *shape: int) -> NDArray[np.float64]:
        """Scaled so that values keep their size from layer to layer."""
        return self.rng.normal(0, math.sqrt(2 / math.prod(shape[1:])), shape)

    def conv(
        self, x: Value, channels: int, kernel: int | Sequence[int] = 1, **attributes: Any
    ) -> Value:
        """Without `pads` or `auto_pad`, half the kernel is padded on every side."""
        height, width = (kernel, kernel) if isinstance(kernel, int) else kernel
        if "auto_pad" not in attributes:
            attributes.setdefault("pads", [height // 2, width // 2] * 2)
        weights = self.weights(channels, x.channels // attributes.get("group", 1), height, width)
        return self.node("Conv", x, weights, self.rng.normal(0, 0.2, channels), **attributes)

    def depthwise(self, x: Value, kernel: int | Sequence[int], **attributes: Any) -> Value:
        return self.conv(x, x.channels, kernel, group=x.channels, **attributes)

    def dense(self, x: Value, outputs: int) -> Value:
        """Flatten, then Gemm."""
        row = self.node("Flatten", x)
        weights, bias = self.weights(outputs, row.channels), self.rng.normal(0, 0.2, outputs)
        return self.node("Gemm", row, weights, bias, transB=1)

    def batch_norm(self, x: Value) -> Value:
        scale, variance = self.rng.uniform(0.5, 1.5, (2, x.channels))
        offset, mean = self.rng.normal(0, 0.2, (2, x.channels))
        return self.node("BatchNormalization", x, scale, offset, mean, variance)

    def silu(self, x: Value) -> Value:
        return self.node("Mul", x, self.node("Sigmoid", x))

    def concat(self, *values: Value) -> Value:
        return self.node("Concat", *values, axis=1)

    def split(self, x: Value, *channels: int) -> list[Value]:
        return self.split_along(x, 1, channels)

    def split_along(self, x: Value, axis: int, lengths: Sequence[int]) -> list[Value]:
        if self.opset < 13:
            return self.nodes("Split", x, outputs=len(lengths), axis=axis, split=lengths)
        return self.nodes("Split", x, lengths, outputs=len(lengths), axis=axis)

    def unsqueeze(self, x: Value, axis: int) -> Value:
        if self.opset < 13:
            return self.node("Unsqueeze", x, axes=[axis])
        return self.node("Unsqueeze", x, [axis])

    def upsample(self, x: Value, factor: int) -> Value:
        scales = [1.0, 1.0, float(factor), float(factor)]
        modes = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        region = np.zeros(0) if self.opset < 13 else None
        return self.node("Resize", x, region, scales, mode="nearest", **modes)

    def finish(self, *outputs: Value, samples: int = 16) -> Network:
        """The model with these outputs. Its samples are noisy pictures, as `pixel / 255`."""
        graph = helper.make_graph(
            self._nodes,
            "network",
            [helper.make_value_info("input", self._types["input"])],
            [helper.make_value_info(value.name, self._types[value.name]) for value in outputs],
            list(self._constants.values()),
        )
        model = helper.make_model_gen_version(graph, opset_imports=self._opsets)
        # Each has a tint of its own, or global pooling would make them all look alike.
        shape = (samples, *self.input.shape[1:])
        tint = self.rng.integers(0, 128, shape[:2] + (1,) * (len(shape) - 2))
        pixels = tint + self.rng.integers(0, 129, shape)
        return Network(model, pixels.astype(np.float32) / np.float32(255))
