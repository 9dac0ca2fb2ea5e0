"""Attention on real numbers, and how it is quantised."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from quadring.kernels.attention.integer import Attention
from quadring.kernels.protocol import KernelOperation
from quadring.onnx_import.curve import Interval
from quadring.onnx_import.graph import FeatureMap
from quadring.quantize.bounds import stored_bounds
from quadring.quantize.graph import Segment, Tensor
from quadring.quantize.requantize import make_requantizer
from quadring.spec.arithmetic import Requantizer
from quadring.spec.compute import MULTIPLIER_BITS
from quadring.spec.kernels import WEIGHTED_MEAN_FRACTION_BITS
from quadring.spec.machine import TABLE_SEGMENTS

_EXPONENT_REACH = 8.0  # this far below the largest logit, a weight has long rounded to zero
_LARGEST_WEIGHT = 255
_KNOTS_A_LEVEL = 128


def attend(
    query: np.ndarray, key: np.ndarray, value: np.ndarray, heads: int, scale: float
) -> np.ndarray:
    """The kernel's float meaning, on `[height, width, channels]` arrays."""
    q, k, v = (_by_head(x, heads) for x in (query, key, value))
    return (_softmax(q, k, scale) @ v).swapaxes(0, 1).reshape(*query.shape[:2], -1)


def _by_head(image: np.ndarray, heads: int) -> np.ndarray:
    return image.reshape(image.shape[0] * image.shape[1], heads, -1).swapaxes(0, 1)


def _softmax(q: np.ndarray, k: np.ndarray, scale: float) -> np.ndarray:
    logits = q @ k.swapaxes(1, 2) * scale
    weights = np.exp(logits - logits.max(axis=2, keepdims=True))
    return weights / weights.sum(axis=2, keepdims=True)


@dataclass(frozen=True, eq=False)
class RealAttention(KernelOperation):
    """`softmax(scale * Q K') V` over the pixels, with the heads side by side in the channels.

    Its inputs are Q, K and V. In those and in the output, each head is padded to whole words.
    """

    heads: int
    scale: float

    def compute(self, *inputs: np.ndarray) -> np.ndarray:
        query, key, value = inputs
        return attend(query, key, value, self.heads, self.scale)

    def gradients(self, gradient: np.ndarray, *inputs: np.ndarray) -> list[np.ndarray]:
        at_output, q, k, v = (_by_head(x, self.heads) for x in (gradient, *inputs))
        weights, at_weights = _softmax(q, k, self.scale), at_output @ v.swapaxes(1, 2)
        mean = (weights * at_weights).sum(axis=2, keepdims=True)
        at_logits = self.scale * weights * (at_weights - mean)
        shares = at_logits @ k, at_logits.swapaxes(1, 2) @ q, weights.swapaxes(1, 2) @ at_output
        return [each.swapaxes(0, 1).reshape(*gradient.shape[:2], -1) for each in shares]

    def bounds(self, tensors: Mapping[FeatureMap, Tensor]) -> Interval:
        """The output is a mean of values."""
        return stored_bounds(self.inputs[-1].parts, tensors)

    def quantize(
        self, tensors: Mapping[FeatureMap, Tensor], name: str, nodes: tuple[int, ...]
    ) -> Attention:
        query, key, value = (tensors[part.map] for part in self.operands)
        output = tensors[self.output]
        return Attention(
            name,
            *(Segment.whole(query), Segment.whole(key), Segment.whole(value)),
            self.heads,
            _exponent(self.scale * float(query.scale[0] * key.scale[0])),
            output,
            make_requantizer(
                output.channels,
                value.scale / (1 << WEIGHTED_MEAN_FRACTION_BITS) / output.scale,
                zero_point=output.zero_point,
            ),
            nodes,
        )


def _exponent(logit_scale: float) -> Requantizer:
    """The table ends at a difference of zero, where the weight is largest."""
    weights = _LARGEST_WEIGHT * np.exp(np.linspace(-_EXPONENT_REACH, 0, TABLE_SEGMENTS + 1))
    return make_requantizer(
        1,
        min(logit_scale * (1 << 16) / _EXPONENT_REACH, (1 << MULTIPLIER_BITS) - 1),
        zero_point=-128,
        post_ratio=1 / _KNOTS_A_LEVEL,
        pre_offset=32767,
        table=np.rint(weights * _KNOTS_A_LEVEL).astype(np.int64),
    )
