"""The output stage's arithmetic, bit for bit."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from quadring.spec.compute import MEAN_FRACTION_BITS
from quadring.spec.kernels import RECIPROCAL_BITS, WEIGHTED_MEAN_FRACTION_BITS

Integers = NDArray[np.int64]

_BAND_VALUES = 1 << 15  # so that the temporaries stay in the processor's cache


def round_shift(value: Integers, shift: Integers | int) -> Integers:
    """`value / 2**shift` to the nearest integer, ties to even, as ONNX's QuantizeLinear rounds."""
    drops_bits = np.minimum(shift, 1)
    under_half = (np.int64(1) << (shift - drops_bits)) - 1
    # An odd floor makes up the half, so that only its ties round up.
    rounded: Integers = (value + under_half + ((value >> shift) & drops_bits)) >> shift
    return rounded


def interpolate(knots: Integers, position: Integers) -> Integers:
    """Looks 16-bit positions up in 257 knots, of which knot `k` stands at `256 * k - 32768`."""
    piece, fraction = (position >> 8) + 128, position & 255
    return knots[piece] + ((np.diff(knots)[piece] * fraction + 128) >> 8)


def mean_factor(taps: Integers) -> Integers:
    """What `MEAN` multiplies a sum of `taps` values by; no taps give 0."""
    return np.where(taps > 0, ((1 << MEAN_FRACTION_BITS) + taps // 2) // np.maximum(taps, 1), 0)


def weighted_mean(weighted_sum: Integers, total_weight: Integers) -> Integers:
    """Softmax's division, with `WEIGHTED_MEAN_FRACTION_BITS` fraction bits. It rounds down."""
    reciprocal = (1 << RECIPROCAL_BITS) // total_weight
    return (weighted_sum * reciprocal) >> (RECIPROCAL_BITS - WEIGHTED_MEAN_FRACTION_BITS)


@dataclass(frozen=True, eq=False)
class Requantizer:
    """Turns accumulators into stored values. Every array but `table` has one entry a channel.

    The fields are those of `channel_parameters` and `layer_parameters`, and must fit them.
    """

    bias: Integers
    multiplier: Integers
    shift: Integers
    post_multiplier: Integers
    residual_multiplier: Integers
    post_shift: Integers
    zero_point: Integers
    pre_offset: int = 0
    pre_low: int = -32768
    pre_high: int = 32767
    low: int = -128
    high: int = 127
    table: Integers | None = None

    def __call__(self, accumulator: Integers, residual: Integers | None = None) -> Integers:
        """Channels are on the last axis. `residual` has had its zero point taken off."""
        if accumulator.ndim < 2 or accumulator.size <= _BAND_VALUES:
            return self._band(accumulator, residual)
        if residual is not None:
            accumulator, residual = np.broadcast_arrays(accumulator, residual)
        rows = max(1, _BAND_VALUES // accumulator[0].size)
        stored = []
        for first in range(0, len(accumulator), rows):
            band = slice(first, first + rows)
            added = None if residual is None else residual[band]
            stored.append(self._band(accumulator[band], added))
        return np.concatenate(stored)

    def _band(self, accumulator: Integers, residual: Integers | None) -> Integers:
        biased = (accumulator + self.bias).astype(np.int32).astype(np.int64)
        value = round_shift(biased * self.multiplier, self.shift) + self.pre_offset
        value = np.clip(value, self.pre_low, self.pre_high)
        if self.table is not None:
            value = interpolate(self.table, value)
        value = value * self.post_multiplier
        if residual is not None:
            value = value + residual * self.residual_multiplier
        return np.clip(round_shift(value, self.post_shift) + self.zero_point, self.low, self.high)
