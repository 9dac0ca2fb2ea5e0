"""Attention with a constant bias, which the hardware adds as part of `Q K'`.

Each head of K gains a channel for each kind of key, which marks the keys of that kind. In the same
channels, each query holds its bias for those keys. A deep bias is spread over several such sets.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from quadring.kernels.attention.integer import Attention
from quadring.kernels.attention.real import EXPONENT_REACH, RealAttention, exponent_stage
from quadring.kernels.protocol import KernelLayer
from quadring.lower import Operation, Stored
from quadring.lower.layers import lower_layer
from quadring.onnx_import.graph import FeatureMap, Kind
from quadring.quantize.graph import Layer, Segment, Tensor
from quadring.quantize.reference import run_layer
from quadring.quantize.requantize import make_requantizer
from quadring.spec.arithmetic import Integers
from quadring.spec.machine import LANES, groups_of

_MOST_SETS = 2
_CHEAP_CHANNELS = 4 * LANES  # further sets may fill so many
_LARGEST_CODE = 127
_CODE_SPAN = 255
# A hidden key may outdo the others by eight deviations of a logit, with codes that deviate by 32.
_LEAD = 8 * 32 * 32


def most_bias_channels(kinds: int) -> int:
    return max(_MOST_SETS * kinds, _CHEAP_CHANNELS)


@dataclass(frozen=True, eq=False)
class BiasedAttention(KernelLayer):
    """Two convolutions widen Q and K, and `attention` reads their outputs."""

    name: str
    widening: tuple[Layer, Layer]
    attention: Attention
    output: Tensor
    nodes: tuple[int, ...]

    @property
    def operands(self) -> tuple[Segment, ...]:
        return (*(each for layer in self.widening for each in layer.inputs), self.attention.value)

    @property
    def macs(self) -> int:
        return self.attention.macs

    def run(self, values: Mapping[str, Integers]) -> Integers:
        widened = {layer.output.name: run_layer(layer, values) for layer in self.widening}
        return self.attention.run({**values, **widened})

    def lower(self, stored: Mapping[Tensor, Stored]) -> list[Operation]:
        stored = {**stored, **{layer.output: Stored(layer.output) for layer in self.widening}}
        return [*(lower_layer(x, stored) for x in self.widening), *self.attention.lower(stored)]

    def faults(self) -> Sequence[str]:
        return self.attention.faults()


@dataclass(frozen=True, eq=False)
class RealBiasedAttention(RealAttention):
    """Two more inputs mark the kind of each query and of each key, with a 1 in its channel."""

    table: np.ndarray  # [head, kind of query, kind of key]; each row's largest is zero

    def bias(self, inputs: Sequence[np.ndarray]) -> np.ndarray:
        queries, keys = (each.argmax(axis=2).ravel() for each in inputs[3:])
        return self.table[:, queries][:, :, keys[: self.tokens]]

    def quantize(
        self, tensors: Mapping[FeatureMap, Tensor], name: str, nodes: tuple[int, ...]
    ) -> BiasedAttention:
        plain = self.without_bias(tensors, name, nodes)
        query, key, _, query_kinds, key_kinds = (tensors[part.map] for part in self.operands)
        unit, kinds = self.scale * float(query.scale[0] * key.scale[0]), key_kinds.channels
        hidden = EXPONENT_REACH + unit * _LEAD * math.sqrt(key.channels // self.heads)
        depth = min(-float(self.table.min()), hidden)

        # If the sets that are allowed cannot reach so deep, Q gets coarser steps.
        wanted = depth / (unit * _CODE_SPAN * _LARGEST_CODE)
        sets = int(np.clip(math.ceil(wanted), 1, most_bias_channels(kinds) // kinds))
        coarsening = max(1.0, wanted / sets)
        mark = int(np.clip(math.ceil(_LARGEST_CODE * wanted / sets), 1, _LARGEST_CODE))
        steps = np.rint(np.maximum(self.table, -depth) / (unit * coarsening * mark))
        shares = [(steps + at) // sets + _LARGEST_CODE for at in range(sets)]
        biases = np.concatenate(shares, axis=2).swapaxes(1, 2)
        marks = np.tile(mark * np.eye(kinds), (self.heads, sets, 1))

        widening = (
            _widened(f"{name}:query", query, query_kinds, biases, coarsening),
            _widened(f"{name}:key", key, key_kinds, marks, 1.0),
        )
        attention = replace(
            plain,
            query=Segment.whole(widening[0].output),
            key=Segment.whole(widening[1].output),
            exponent=exponent_stage(unit * coarsening),
        )
        return BiasedAttention(name, widening, attention, plain.output, nodes)


def _widened(name: str, own: Tensor, kinds: Tensor, codes: np.ndarray, coarsening: float) -> Layer:
    """Each head's channels, and then its `[head, new channel, kind]` codes for the pixel's kind."""
    heads, added, _ = codes.shape
    width, zero_point = own.channels // heads, int(own.zero_point[0])
    wider = width + LANES * groups_of(added)
    weights = np.zeros((heads, wider, own.channels + kinds.channels), np.int8)
    weights[:, :width, : own.channels] = np.eye(own.channels).reshape(heads, width, -1)
    weights[:, width : width + added, own.channels :] = codes
    is_own, channels = np.tile(np.arange(wider) < width, heads), heads * wider
    scale, zero_points = np.full(channels, own.scale[0] * coarsening), np.full(channels, zero_point)
    return Layer(
        name,
        Kind.CONV,
        (Segment.whole(own), Segment.whole(kinds)),
        Tensor(f"{own.name}:biased", channels, own.height, own.width, scale, zero_points),
        make_requantizer(
            channels,
            np.where(is_own, 1 / coarsening, 1),
            bias=np.where(is_own, 0, -zero_point),
            zero_point=zero_point,
        ),
        weights=weights.reshape(channels, -1, 1, 1),
        density=0,
    )
