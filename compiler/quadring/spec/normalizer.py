"""The normaliser's arithmetic, bit for bit."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from quadring.spec.arithmetic import Integers
from quadring.spec.machine import LANES
from quadring.spec.norm import (
    EPSILON_BITS,
    NORM,
    NORM_FRACTION_BITS,
    PIECE_BITS,
    ROOT_BITS,
    SHARE_BITS,
)

_MOST_EPSILON = NORM["epsilon"].limits[1] << NORM["epsilon_shift"].limits[1]
_ONE = 1 << (PIECE_BITS - 2)  # the piece at which the mantissa is 1
# The inverse root of each piece's start. The pieces below 1 serve only a sum of zero.
_KNOTS = np.array(
    [math.isqrt((_ONE << 2 * ROOT_BITS) // max(at, _ONE)) for at in range(4 * _ONE + 1)]
)


def mean_share(channels: int) -> int:
    """The `share` with which the mean of so many channels is taken off."""
    return min(round((1 << SHARE_BITS) / channels), (1 << SHARE_BITS) - 1)


def inverse_root(total: Integers) -> tuple[Integers, Integers]:
    """`1 / sqrt(total)` is the first result, shifted right by `ROOT_BITS` and the second."""
    exponent = np.maximum(np.frexp(total)[1].astype(np.int64) - 1, 0) // 2
    mantissa = (total << (ROOT_BITS - 2)) >> (2 * exponent)
    piece, fraction = np.divmod(mantissa, 1 << (ROOT_BITS - PIECE_BITS))
    fall = (_KNOTS[piece] - _KNOTS[piece + 1]) * fraction >> (ROOT_BITS - PIECE_BITS)
    return _KNOTS[piece] - fall, exponent


@dataclass(frozen=True)
class Normalizer:
    """Gives each pixel's channels a length of 1, with `NORM_FRACTION_BITS` fraction bits."""

    channels: int
    share: int
    epsilon: int  # already shifted

    @classmethod
    def nearest(cls, channels: int, centres: bool, epsilon: float) -> "Normalizer":
        """With an `epsilon` that its fields can hold."""
        whole = round(min(epsilon, _MOST_EPSILON))
        shift = _epsilon_shift(whole)
        return cls(channels, mean_share(channels) if centres else 0, whole >> shift << shift)

    @classmethod
    def decode(cls, norm: Mapping[str, int], groups: int) -> "Normalizer":
        channels = (groups - 1) * LANES + norm["last_lanes"] + 1
        return cls(channels, norm["share"], norm["epsilon"] << norm["epsilon_shift"])

    @property
    def fields(self) -> dict[str, int]:
        """Those of `NORM`."""
        shift = _epsilon_shift(self.epsilon)
        return {
            "last_lanes": (self.channels - 1) % LANES,
            "share": self.share,
            "epsilon": self.epsilon >> shift,
            "epsilon_shift": shift,
        }

    def scaling(self, values: Integers) -> tuple[Integers, Integers, Integers]:
        """The fields of `NORM_SCALING`, for pixels whose channels are on the last axis."""
        total = values.sum(axis=-1, keepdims=True)
        mean = (total * self.share + (1 << (SHARE_BITS - 1))) >> SHARE_BITS
        squares = np.square(values - mean).sum(axis=-1, keepdims=True)
        return mean, *inverse_root(squares + self.epsilon)

    def __call__(self, values: Integers) -> Integers:
        """Any lanes past the channels count for nothing, and give zero."""
        mean, factor, shift = self.scaling(values[..., : self.channels])
        normal = ((values - mean) * factor << (NORM_FRACTION_BITS - ROOT_BITS)) >> shift
        return np.where(np.arange(values.shape[-1]) < self.channels, normal, 0)


def _epsilon_shift(epsilon: int) -> int:
    return max(epsilon.bit_length() - EPSILON_BITS, 0)
