"""The values that an operation could ever give, whatever its inputs hold."""

import numpy as np

from quadring.onnx_import.curve import Interval
from quadring.onnx_import.graph import FloatOperation, Kind, Parts
from quadring.quantize.graph import Tensor
from quadring.quantize.requantize import Reals
from quadring.quantize.simulate import Tensors


def channel_limits(tensor: Tensor) -> tuple[Reals, Reals]:
    """The lowest and highest real value that each channel can store."""
    half = 1 << (tensor.bits - 1)
    return tensor.scale * (-half - tensor.zero_point), tensor.scale * (half - 1 - tensor.zero_point)


def stored_bounds(parts: Parts, tensors: Tensors) -> Interval:
    """What any channel of these parts can store; only zero if there are none."""
    lows, highs = _limits(parts, tensors) if parts else (np.zeros(1), np.zeros(1))
    return float(lows.min()), float(highs.max())


def bounds_before_activation(operation: FloatOperation, tensors: Tensors) -> Interval:
    lows, highs = _limits(operation.inputs, tensors)
    if operation.norm:  # one channel may have all of a pixel's length
        highs = np.full(len(highs), np.sqrt(len(highs)))
        lows = -highs
    if operation.weights is not None:
        positive = np.maximum(operation.weights, 0).sum(axis=(2, 3))
        negative = np.minimum(operation.weights, 0).sum(axis=(2, 3))
        if operation.kind is not Kind.CONV:
            lows, highs = lows[:, None], highs[:, None]
        lows, highs = (
            (positive * lows + negative * highs).sum(axis=1) + operation.bias,
            (positive * highs + negative * lows).sum(axis=1) + operation.bias,
        )
    elif operation.kind is Kind.PRODUCT:
        corners = np.array([lows, highs])[:, None] * np.array(_limits(operation.other, tensors))
        lows = highs = corners
    elif operation.kind is Kind.SUM:
        total = operation.gain * np.prod(operation.window.kernel)
        lows, highs = lows * total, highs * total
    return float(lows.min()), float(highs.max())


def output_bounds(operation: FloatOperation, tensors: Tensors) -> Interval:
    """Sampled, so a narrow peak of the activation can be missed."""
    arguments = np.linspace(*bounds_before_activation(operation, tensors), 4097)
    values = operation.activation(arguments)
    values = np.append(values[np.isfinite(values)], 0)
    residual_low, residual_high = stored_bounds(operation.residual, tensors)
    ends = np.array([values.min() + residual_low, values.max() + residual_high])
    low, high = operation.final(ends)
    return min(float(low), 0.0), max(float(high), 0.0)


def _limits(parts: Parts, tensors: Tensors) -> tuple[Reals, Reals]:
    lows, highs = np.concatenate(
        [np.array(channel_limits(tensors[part.map]))[:, part.span] for part in parts], axis=1
    )
    return lows, highs
