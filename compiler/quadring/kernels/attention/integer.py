"""Attention in the integer graph, and its meaning there."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from quadring.kernels.attention.uops import AttentionOperation, lower_attention
from quadring.kernels.protocol import KernelLayer
from quadring.lower import Stored
from quadring.quantize.graph import Segment, Tensor
from quadring.quantize.reference import read_segment
from quadring.spec.arithmetic import Integers, Requantizer, weighted_mean
from quadring.spec.machine import LANES


@dataclass(frozen=True, eq=False)
class Attention(KernelLayer):
    """`softmax(Q K') V` over the pixels of a map, with the heads side by side in the channels.

    Each segment starts on a multiple of 16 channels, and a head's share of it is a multiple of 16.
    None is upsampled, and the key and the value have zero points of 0. `exponent` has one channel:
    it takes a logit less its query's largest to a weight of 0 to 255, stored less 128, and must
    take 0 to 255. `requantizer` gets the weighted mean of the values, from `weighted_mean`.
    """

    name: str
    query: Segment
    key: Segment
    value: Segment
    heads: int
    exponent: Requantizer
    output: Tensor
    requantizer: Requantizer
    nodes: tuple[int, ...] = ()
    keys: int | None = None  # if only so many of the first pixels of K and V count
    model_macs: int | None = None  # if the ONNX model has fewer

    @property
    def tokens(self) -> int:
        return self.keys or self.key.tensor.height * self.key.tensor.width

    @property
    def operands(self) -> tuple[Segment, ...]:
        return self.query, self.key, self.value

    @property
    def macs(self) -> int:
        if self.model_macs is not None:
            return self.model_macs
        queries = self.output.height * self.output.width
        return queries * self.tokens * (self.key.channels + self.value.channels)

    def run(self, values: Mapping[str, Integers]) -> Integers:
        return attend(self, *(read_segment(segment, values) for segment in self.operands))

    def lower(self, stored: Mapping[Tensor, Stored]) -> list[AttentionOperation]:
        return lower_attention(self, stored)

    def faults(self) -> list[str]:
        query, key, value = self.operands
        rules = {
            "an operand is not whole words of 8 bits for each head": all(
                each.first % LANES == each.channels % (LANES * self.heads) == each.upsample == 0
                and each.tensor.bits == 8
                for each in self.operands
            ),
            "its operands' channels do not match": (
                (query.channels, value.channels) == (key.channels, self.output.channels)
            ),
            "its key or value lacks a pixel for some token": all(
                each.tensor.height * each.tensor.width >= self.tokens for each in (key, value)
            ),
            "its key or value has a zero point": not (
                key.tensor.zero_point.any() or value.tensor.zero_point.any()
            ),
            "its weights do not run from 0 to 255": (
                self.exponent(np.array([[0], [-(1 << 30)]])).tolist() == [[127], [-128]]
            ),
        }
        return [fault for fault, holds in rules.items() if not holds]


def by_head(image: np.ndarray, heads: int, tokens: int | None = None) -> np.ndarray:
    """`[head, token, channel]`, from the first pixels of `[height, width, channels]`."""
    return image.reshape(image.shape[0] * image.shape[1], heads, -1)[:tokens].swapaxes(0, 1)


def _product(left: Integers, right: Integers) -> Integers:
    return (left.astype(np.float64) @ right.astype(np.float64)).astype(np.int64)


def attend(layer: Attention, query: Integers, key: Integers, value: Integers) -> Integers:
    """The operands have had their zero points taken off."""
    height, width, _ = query.shape
    q = by_head(query, layer.heads)
    k, v = (by_head(x, layer.heads, layer.tokens) for x in (key, value))
    logits = _product(q, k.swapaxes(1, 2))
    weights = layer.exponent(logits - logits.max(axis=2, keepdims=True)) + 128
    means = weighted_mean(_product(weights, v), weights.sum(axis=2, keepdims=True))
    return layer.requantizer(means.swapaxes(0, 1).reshape(height, width, -1))
