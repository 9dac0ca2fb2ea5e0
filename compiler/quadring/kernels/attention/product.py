"""`Q K'` alone, in each stage of the compiler. It is the kernel's first pass, with no softmax."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import ceil
from typing import Any, ClassVar

import numpy as np

from quadring.kernels.attention.integer import by_head
from quadring.kernels.attention.real import as_image, whole_number_codings
from quadring.kernels.attention.uops import TILE_LOAD_CYCLES
from quadring.kernels.protocol import KernelLayer, KernelOperation
from quadring.lower import constants, cost
from quadring.lower.operation import Addresses, Cycles, GroupView, Operation, Stored
from quadring.onnx_import.graph import FeatureMap
from quadring.quantize.graph import Coding, Segment, Tensor
from quadring.quantize.reference import read_segment
from quadring.quantize.requantize import make_requantizer
from quadring.spec.arithmetic import Integers, Requantizer
from quadring.spec.kernels import MAX_QUERIES
from quadring.spec.machine import BLOCK_PIXELS, LANES
from quadring.spec.uop import Opcode


def multiply(query: np.ndarray, key: np.ndarray, heads: int, tokens: int) -> np.ndarray:
    """Each head gets a channel for each token, and is padded to whole words."""
    sums = by_head(query, heads) @ by_head(key, heads, tokens).swapaxes(1, 2)
    return as_image(np.pad(sums, ((0, 0), (0, 0), (0, -tokens % LANES))), query.shape)


@dataclass(frozen=True, eq=False)
class ProductOperation(Operation):
    query: GroupView
    key: GroupView
    heads: int
    tokens: int
    parameters: bytes

    is_kernel: ClassVar[bool] = True

    @property
    def constants(self) -> tuple[bytes, ...]:
        return (self.parameters,)

    @property
    def band_limits(self) -> tuple[int, int]:
        return ceil(BLOCK_PIXELS / self.output.width), MAX_QUERIES // self.output.width

    @property
    def views(self) -> dict[str, tuple[GroupView, ...]]:
        return {"source": (self.query, self.key), "destination": (GroupView.whole(self.output),)}

    def rows_read(self, rows: range) -> list[tuple[Stored, range]]:
        return [(self.query.stored, rows), (self.key.stored, range(self.key.stored.height))]

    def fields(self, rows: range, addresses: Addresses) -> dict[str, Any]:
        return {
            "product": True,
            "tokens": self.tokens,
            "heads": self.heads,
            "key_groups": self.key.groups // self.heads,
            "value_groups": self.output.groups // self.heads,
            "parameters": addresses.of_constant(self.parameters),
        }

    def cycles(self, rows: int) -> Cycles:
        queries = rows * self.output.width
        tiles = self.key.groups // self.heads * cost.tile_pass_cycles(queries, TILE_LOAD_CYCLES)
        group = max(round(tiles), cost.group_output_cycles(queries))
        drains = (self.heads + 1) * cost.DRAIN_CYCLES
        return Cycles(self.output.groups * group + drains + cost.plan_cycles(3))


@dataclass(frozen=True, eq=False)
class Product(KernelLayer):
    """Its operands are whole tensors, with heads as in `Attention`. K has a zero point of 0."""

    name: str
    query: Segment
    key: Segment
    heads: int
    tokens: int
    output: Tensor
    requantizer: Requantizer
    nodes: tuple[int, ...] = ()
    model_macs: int = 0

    @property
    def operands(self) -> tuple[Segment, ...]:
        return self.query, self.key

    @property
    def macs(self) -> int:
        return self.model_macs

    def run(self, values: Mapping[str, Integers]) -> Integers:
        query, key = (read_segment(each, values).astype(np.float64) for each in self.operands)
        return self.requantizer(multiply(query, key, self.heads, self.tokens).astype(np.int64))

    def lower(self, stored: Mapping[Tensor, Stored]) -> list[ProductOperation]:
        query, key = (GroupView.of(each, stored[each.tensor]) for each in self.operands)
        output, parameters = stored[self.output], constants.parameter_words(self.requantizer)
        counts = self.heads, self.tokens
        return [ProductOperation(self, Opcode.ATTENTION, output, query, key, *counts, parameters)]


@dataclass(frozen=True, eq=False)
class RealProduct(KernelOperation):
    """Its inputs are Q and K, as those of `RealAttention` are."""

    heads: int
    tokens: int
    macs: int  # that the ONNX model has

    def compute(self, *inputs: np.ndarray) -> np.ndarray:
        query, key = inputs
        return multiply(query, key, self.heads, self.tokens)

    def gradients(self, gradient: np.ndarray, *inputs: np.ndarray) -> list[np.ndarray]:
        query, key = inputs
        at_sums = by_head(gradient, self.heads)[:, :, : self.tokens]
        return [
            as_image(at_sums @ by_head(key, self.heads, self.tokens), query.shape),
            as_image(at_sums.swapaxes(1, 2) @ by_head(query, self.heads), key.shape),
        ]

    def codings(self, reach: Callable[[FeatureMap], float]) -> dict[FeatureMap, Coding]:
        return whole_number_codings(self.inputs)

    def quantize(
        self, tensors: Mapping[FeatureMap, Tensor], name: str, nodes: tuple[int, ...]
    ) -> Product:
        (query, key), output = (tensors[part.map] for part in self.operands), tensors[self.output]
        ratio = query.scale[0] * key.scale[0] / output.scale
        requantizer = make_requantizer(output.channels, ratio, zero_point=output.zero_point)
        operands, counts = (Segment.whole(query), Segment.whole(key)), (self.heads, self.tokens)
        return Product(name, *operands, *counts, output, requantizer, nodes, self.macs)
