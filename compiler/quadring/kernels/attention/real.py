"""Attention on real numbers, and how it is quantised."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from quadring.kernels.attention.integer import Attention, by_head
from quadring.kernels.protocol import KernelLayer, KernelOperation, Operand, Storage
from quadring.onnx_import.curve import Interval
from quadring.onnx_import.graph import FeatureMap
from quadring.quantize.bounds import stored_bounds
from quadring.quantize.graph import Coding, Segment, Tensor
from quadring.quantize.requantize import make_requantizer
from quadring.spec.arithmetic import Requantizer
from quadring.spec.compute import MULTIPLIER_BITS
from quadring.spec.kernels import WEIGHTED_MEAN_FRACTION_BITS
from quadring.spec.machine import TABLE_SEGMENTS

EXPONENT_REACH = 8.0  # this far below the largest logit, a weight has long rounded to zero

_LARGEST_WEIGHT = 255
_KNOTS_A_LEVEL = 128


def softmax(logits: np.ndarray) -> np.ndarray:
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def as_image(rows: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """The reverse of `by_head`. Pixels that are no tokens get zeros."""
    rows = np.pad(rows, ((0, 0), (0, size[0] * size[1] - rows.shape[1]), (0, 0)))
    return rows.swapaxes(0, 1).reshape(*size[:2], -1)


def whole_number_codings(inputs: Sequence[Operand]) -> dict[FeatureMap, Coding]:
    """For the `CUSTOM` ones, which hold only zeros and ones."""
    return {each.parts[0].map: (1.0, 0, 8) for each in inputs if each.storage is Storage.CUSTOM}


@dataclass(frozen=True, eq=False)
class RealAttention(KernelOperation):
    """`softmax(scale * Q K') V` over the pixels, with the heads side by side in the channels.

    Its inputs are Q, K and V. In those and in the output, each head is padded to whole words.
    """

    heads: int
    scale: float
    tokens: int  # the first pixels of K and V, which are the keys and the values
    macs: int  # that the ONNX model has

    scales_each_channel: ClassVar[bool] = True

    def bias(self, inputs: Sequence[np.ndarray]) -> np.ndarray | float:
        return 0.0

    def _parts(self, inputs: Sequence[np.ndarray]) -> tuple[np.ndarray, ...]:
        """Q, K, V and the weights, each by head."""
        q = by_head(inputs[0], self.heads)
        k, v = (by_head(x, self.heads, self.tokens) for x in inputs[1:3])
        return q, k, v, softmax(q @ k.swapaxes(1, 2) * self.scale + self.bias(inputs))

    def compute(self, *inputs: np.ndarray) -> np.ndarray:
        *_, v, weights = self._parts(inputs)
        return as_image(weights @ v, self.output.size)

    def gradients(self, gradient: np.ndarray, *inputs: np.ndarray) -> list[np.ndarray]:
        at_output, (q, k, v, weights) = by_head(gradient, self.heads), self._parts(inputs)
        at_weights = at_output @ v.swapaxes(1, 2)
        mean = (weights * at_weights).sum(axis=2, keepdims=True)
        at_logits = self.scale * weights * (at_weights - mean)
        shares = at_logits @ k, at_logits.swapaxes(1, 2) @ q, weights.swapaxes(1, 2) @ at_output
        images = [as_image(each, x.shape) for each, x in zip(shares, inputs, strict=False)]
        return [*images, *map(np.zeros_like, inputs[3:])]

    def codings(self, reach: Callable[[FeatureMap], float]) -> dict[FeatureMap, Coding]:
        return whole_number_codings(self.inputs)

    def bounds(self, tensors: Mapping[FeatureMap, Tensor]) -> Interval:
        """The output is a mean of values."""
        value = self.inputs[2]
        return (0, 1) if value.storage is Storage.CUSTOM else stored_bounds(value.parts, tensors)

    def quantize(
        self, tensors: Mapping[FeatureMap, Tensor], name: str, nodes: tuple[int, ...]
    ) -> KernelLayer:
        return self.without_bias(tensors, name, nodes)

    def without_bias(
        self, tensors: Mapping[FeatureMap, Tensor], name: str, nodes: tuple[int, ...]
    ) -> Attention:
        query, key, value = (tensors[part.map] for part in self.operands[:3])
        output = tensors[self.output]
        return Attention(
            name,
            *(Segment.whole(query), Segment.whole(key), Segment.whole(value)),
            self.heads,
            exponent_stage(self.scale * float(query.scale[0] * key.scale[0])),
            output,
            make_requantizer(
                output.channels,
                value.scale / (1 << WEIGHTED_MEAN_FRACTION_BITS) / output.scale,
                zero_point=output.zero_point,
            ),
            nodes,
            self.tokens,
            self.macs,
        )


def exponent_stage(logit_scale: float) -> Requantizer:
    """The table ends at a difference of zero, where the weight is largest."""
    weights = _LARGEST_WEIGHT * np.exp(np.linspace(-EXPONENT_REACH, 0, TABLE_SEGMENTS + 1))
    return make_requantizer(
        1,
        min(logit_scale * (1 << 16) / EXPONENT_REACH, (1 << MULTIPLIER_BITS) - 1),
        zero_point=-128,
        post_ratio=1 / _KNOTS_A_LEVEL,
        pre_offset=32767,
        table=np.rint(weights * _KNOTS_A_LEVEL).astype(np.int64),
    )
