"""Quantises a `NORM`, and the tensors that one reads.

The array multiplies each stored channel by a small whole number, which brings all channels to one
scale. The normaliser works on those products, and the output stage applies the gain and the bias.
"""

import math

import numpy as np

from quadring.onnx_import.graph import FloatOperation
from quadring.quantize.graph import Coding
from quadring.quantize.requantize import Reals
from quadring.quantize.simulate import Tensors
from quadring.quantize.weights import QuantizedWeights
from quadring.spec.norm import NORM_FRACTION_BITS
from quadring.spec.normalizer import Normalizer

_LARGEST_WEIGHT = 127
_LARGEST_BIAS = 1 << 30


def in_whole_units(coding: Coding) -> Coding:
    """Each scale is rounded up to one that a weight can stand for."""
    scale, zero_point, bits = coding
    largest = np.max(np.asarray(scale))
    weights = np.ceil(np.divide(scale, largest) * _LARGEST_WEIGHT - 1e-9).clip(1)
    return weights / _LARGEST_WEIGHT * largest, zero_point, bits


def _unit(operation: FloatOperation, tensors: Tensors) -> tuple[float, Reals]:
    """What a product of 1 stands for, and the input's scales."""
    (part,) = operation.inputs
    scale = tensors[part.map].scale
    return float(scale.max()) / _LARGEST_WEIGHT, scale[part.span]


def quantize_norm(operation: FloatOperation, tensors: Tensors) -> QuantizedWeights:
    """A channel's scale is negative if its gain is."""
    assert operation.weights is not None and operation.bias is not None
    unit, input_scale = _unit(operation, tensors)
    gain = operation.weights.ravel() * math.sqrt(len(input_scale)) / (1 << NORM_FRACTION_BITS)
    # A channel without gain still has to carry its bias to the output.
    least = np.maximum(np.abs(operation.bias), tensors[operation.output].scale) / _LARGEST_BIAS
    scale = np.copysign(np.maximum(np.abs(gain), least), gain)
    weights = np.rint(input_scale / unit).astype(np.int8).reshape(-1, 1, 1, 1)
    bias = np.rint(operation.bias / scale).astype(np.int64)
    return QuantizedWeights(weights, bias, scale, lost_own_scale=False)


def make_normalizer(operation: FloatOperation, tensors: Tensors) -> Normalizer | None:
    if operation.norm is None:
        return None
    channels, least = operation.output.channels, float(operation.norm.divisor(np.zeros(())))
    epsilon = channels * (least / _unit(operation, tensors)[0]) ** 2
    return Normalizer.nearest(channels, operation.norm.centres, epsilon)
