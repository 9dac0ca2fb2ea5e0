"""Rounds a layer's weights to int8 and its bias to int32."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from quadring.onnx_import.graph import FloatOperation, Kind
from quadring.quantize.covariance import Covariance
from quadring.quantize.requantize import Reals
from quadring.quantize.taps import live_taps
from quadring.spec.arithmetic import Integers

_ACCUMULATOR_LIMIT = (1 << 31) - 1
_LARGEST_INPUT = 255  # an int8 less its zero point


@dataclass(frozen=True)
class QuantizedWeights:
    """`real = scale * (accumulator + bias)`, channel by channel."""

    weights: NDArray[np.int8]
    bias: Integers
    scale: Reals
    lost_own_scale: bool  # the model has its own integer weights, and they could not be kept


def quantize_weights(
    operation: FloatOperation,
    input_scale: Reals,
    output_scale: Reals,
    tap_means: Reals | None,
    covariance: Covariance | None,
) -> QuantizedWeights:
    """Folds each input channel's scale into the weights, so that segments need not share one.

    With `tap_means`, the bias makes up for the mean error of rounding the weights. Weights that
    meet only padding become zero, so that they do not set their channel's scale.
    """
    assert operation.weights is not None and operation.bias is not None
    along = (-1, 1, 1, 1) if operation.kind is Kind.DEPTHWISE else (1, -1, 1, 1)
    folded = operation.weights * live_taps(operation) * input_scale.reshape(along)
    rows = folded.reshape(len(folded), -1)

    scale = np.abs(rows).max(axis=1) / 127
    kept = np.zeros(len(rows), bool)
    if operation.weight_scale is not None:
        own = operation.weight_scale * (input_scale if along[0] == -1 else input_scale.min())
        kept = _holds_exactly(rows, own)
        scale = np.where(kept, own, scale)
    # Without weights, a channel's scale only has to carry its bias to the output.
    scale = np.where(scale > 0, scale, output_scale / 256)

    steps = rows / scale[:, None]
    weights = covariance.round(steps, input_scale) if covariance else np.rint(steps)
    bias = operation.bias
    if tap_means is not None:
        error = (weights * scale[:, None] - rows).reshape(folded.shape)
        in_steps = tap_means / input_scale[:, None, None]
        bias = bias - (error * in_steps.reshape(along[:2] + folded.shape[2:])).sum((1, 2, 3))
    worst_sum = np.abs(np.rint(bias / scale)) + _LARGEST_INPUT * np.abs(weights).sum(axis=1)
    # Rounding at most doubles a weight, so this scale always fits.
    roomy = (np.abs(bias) + 2 * _LARGEST_INPUT * np.abs(rows).sum(axis=1)) / (
        _ACCUMULATOR_LIMIT - 1
    )
    overflows = worst_sum > _ACCUMULATOR_LIMIT
    scale = np.where(overflows, np.maximum(roomy, scale), scale)
    weights = np.where(overflows[:, None], np.rint(rows / scale[:, None]), weights)
    return QuantizedWeights(
        weights.reshape(folded.shape).astype(np.int8),
        np.rint(bias / scale).astype(np.int64),
        scale,
        lost_own_scale=operation.weight_scale is not None and bool(rows[~kept].any()),
    )


def _holds_exactly(rows: Reals, scale: Reals) -> NDArray[np.bool_]:
    """Which rows are int8 multiples of their scale, up to the rounding of float32."""
    with np.errstate(all="ignore"):
        steps = rows / scale[:, None]
        exact = np.abs(steps - np.clip(np.rint(steps), -128, 127)) < 1e-3
    return np.asarray(exact.all(axis=1) & (scale > 0))
