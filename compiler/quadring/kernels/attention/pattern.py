"""Recognises multi-head attention over the pixels of a feature map."""

import math
from dataclasses import dataclass

import numpy as np

from quadring.kernels.attention.real import RealAttention, attend
from quadring.kernels.protocol import Kernel, Match, Operand, Storage
from quadring.kernels.region import Region, walk_back
from quadring.onnx_import.graph import FeatureMap, Grid, Part
from quadring.onnx_import.operators.qdq import read_grid
from quadring.onnx_import.source import ROUNDING_OPS, Node, SourceGraph
from quadring.onnx_import.translation import Translation, Unsupported, check_size, require
from quadring.onnx_import.views import View, select_channels
from quadring.spec.kernels import MAX_HEADS, MAX_QUERIES, MAX_TOKENS
from quadring.spec.machine import LANES, groups_of

_MOVING_OR_SCALING = (
    *("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Split", "Slice", "Gather"),
    *("Identity", "Dropout", "Cast", "Mul", "Div", *ROUNDING_OPS),
)
_MISMATCH = "it does not compute softmax(scale × Q Kᵀ) V over the pixels of one map"


class AttentionKernel(Kernel):
    title, start = "attention", "Softmax"

    def match(self, source: SourceGraph, node: Node) -> Match | None:
        """The outline is MatMul, Softmax, MatMul, with only moves, scales and rounding between."""
        before, (logits,) = walk_back(source, [node.input(0)], lambda n: _is_link(source, n))
        first = source.producers.get(logits)
        if first is None or not _is_product(source, first):
            return None
        chain = [first, *before, node]
        while len(readers := source.consumers[chain[-1].output]) == 1:
            chain += readers
            if _is_product(source, chain[-1]):
                outline = _Outline(source, tuple(chain), node)
                return Match(self.title, outline.nodes, outline.translate)
            if not _is_link(source, chain[-1]):
                break
        return None


find_attention = AttentionKernel().match


def _is_link(source: SourceGraph, node: Node) -> bool:
    return node.op in _MOVING_OR_SCALING and len(source.variables(node)) == 1


def _feeds(translation: Translation, node: Node) -> bool:
    """The node lies between the kernel and the maps that it reads, whose own grids are kept."""
    source, views = translation.source, translation.views
    if not _is_link(source, node) or source.variables(node)[0] not in views:
        return False
    if node.op != "DequantizeLinear" or node.output not in views:
        return True
    return not views[node.output].is_feature_map


def _grid_after(source: SourceGraph, name: str) -> Grid | None:
    readers = source.consumers[name]
    if name in source.outputs or [reader.op for reader in readers] != ["QuantizeLinear"]:
        return None
    return read_grid(source, readers[0])


def _is_product(source: SourceGraph, node: Node) -> bool:
    return node.op == "MatMul" and len(source.variables(node)) == 2


@dataclass(frozen=True)
class _Reading:
    """Q, K and V as `[head, feature]` tables of channels of the region's inputs, concatenated."""

    query: np.ndarray
    key: np.ndarray
    value: np.ndarray
    scale: float


@dataclass(frozen=True)
class _Outline:
    source: SourceGraph
    nodes: tuple[Node, ...]  # from the first product to the second
    softmax: Node

    @property
    def _value_is_left(self) -> bool:
        return self.nodes[-1].input(1) == self.nodes[-2].output

    @property
    def _operands(self) -> tuple[str, str, str]:
        first, second = self.nodes[0], self.nodes[-1]
        return first.input(0), first.input(1), second.input(0 if self._value_is_left else 1)

    def translate(self, translation: Translation) -> View:
        source, output = self.source, self.nodes[-1].output
        feeding, roots = walk_back(source, self._operands, lambda node: _feeds(translation, node))
        views = [translation.feature_map(root) for root in roots]
        size = views[0].size
        require(all(view.size == size for view in views), _MISMATCH)
        require(size[1] <= MAX_QUERIES, f"a row has at most {MAX_QUERIES} tokens")
        require(math.prod(size) <= MAX_TOKENS, f"there are at most {MAX_TOKENS} tokens")

        probed = list(dict.fromkeys([*self._operands, self.softmax.input(0), output]))
        region = Region(source, (*feeding, *self.nodes), roots, probed)
        reading = next((r for r in self._readings(region) if self._holds(region, r)), None)
        if reading is None:
            raise Unsupported(_MISMATCH)
        heads, width = reading.value.shape
        require(heads <= MAX_HEADS, f"there are at most {MAX_HEADS} heads")

        padded = LANES * groups_of(width)
        check_size(heads * max(padded, LANES * groups_of(reading.key.shape[1])), size)
        mixed = FeatureMap(output, heads * padded, *size, _grid_after(source, output))
        parts = tuple(part for view in views for part in view.parts)
        query, key, value = (
            select_channels(parts, table.ravel().tolist())
            for table in (reading.query, reading.key, reading.value)
        )
        others = tuple(node for node in self.nodes if node is not self.softmax)
        operands = (
            Operand("query", query, blocks=heads),
            # The array loads these two as weights. A positional convolution reads V as well.
            Operand("key", key, Storage.SYMMETRIC, blocks=heads),
            Operand("value", value, Storage.SYMMETRIC, blocks=heads, shared=True),
        )
        translation.operations.append(
            RealAttention(self.softmax, mixed, others, operands, heads, reading.scale)
        )
        block = View.of(*(Part(mixed, head * padded, width) for head in range(heads)))
        places = self._as_output(block.places(), heads)
        return block.rearranged(places.reshape(source.shapes[output]))

    def _readings(self, region: Region) -> list[_Reading]:
        """Ones give the gains on the way; channel numbers then show where each channel goes."""
        ones, numbered, channels = region.run(region.filled(1)), region.filled(0), 0
        for array in numbered.values():
            array += channels + np.arange(array.shape[1], dtype=np.float32)[:, None, None]
            channels += array.shape[1]
        seen = region.run(numbered)
        tables = []
        for name, tokens_last in zip(
            self._operands, (False, True, self._value_is_left), strict=True
        ):
            require(ones[name].ndim >= 2, _MISMATCH)
            with np.errstate(all="ignore"):
                numbers = np.rint(seen[name] / ones[name]).take(0, -1 if tokens_last else -2)
            require(np.all((numbers >= 0) & (numbers < channels)), _MISMATCH)
            tables.append(numbers.astype(int).reshape(-1, numbers.shape[-1]))
        left, right, value = tables
        scale = float(ones[self.softmax.input(0)].flat[0]) / left.shape[1]
        require(left.shape == right.shape and len(left) == len(value), _MISMATCH)
        require(0 < scale < np.inf, "its scale is not a positive number")
        return [_Reading(left, right, value, scale), _Reading(right, left, value, scale)]

    def _holds(self, region: Region, reading: _Reading) -> bool:
        """The data is scaled so that the softmax is neither flat nor one-hot."""
        heads, key_width = reading.key.shape
        spread = (reading.scale * math.sqrt(key_width)) ** -0.5
        rng = np.random.default_rng(0)
        inputs = {name: rng.normal(0, spread, shape) for name, shape in region.shapes.items()}
        pixels = np.concatenate(list(inputs.values()), axis=1)[0].transpose(1, 2, 0)
        q, k, v = (pixels[:, :, t.ravel()] for t in (reading.query, reading.key, reading.value))
        kernel = self._as_output(attend(q, k, v, heads, reading.scale).transpose(2, 0, 1), heads)
        actual = region.run(inputs)[self.nodes[-1].output]
        return actual.size == kernel.size and np.allclose(
            actual.ravel(), kernel.ravel(), rtol=0, atol=1e-3 * spread
        )

    def _as_output(self, planes: np.ndarray, heads: int) -> np.ndarray:
        """`[..., channels, height, width]`, in the order that the second product gives."""
        by_head = planes.reshape(heads, -1, math.prod(planes.shape[-2:]))
        return by_head if self._value_is_left else by_head.swapaxes(1, 2)
