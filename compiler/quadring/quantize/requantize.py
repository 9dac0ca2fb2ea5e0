"""Turns real ratios into the multipliers and shifts of a `Requantizer`."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quadring.errors import QuadringError
from quadring.spec.arithmetic import Integers, Requantizer
from quadring.spec.compute import CHANNEL_PARAMETERS, LAYER_PARAMETERS, MULTIPLIER_BITS

Reals = NDArray[np.float64]

_LARGEST_MULTIPLIER = (1 << MULTIPLIER_BITS) - 1
_LONGEST_SHIFT = 62  # `round_shift` works in int64


def fixed_point(*ratios: ArrayLike) -> tuple[list[Integers], Integers]:
    """Multipliers that share one shift a channel, the longest at which all of them fit."""
    reals = np.broadcast_arrays(*(np.asarray(ratio, np.float64) for ratio in ratios))
    largest = np.max(reals, axis=0)
    if not np.all(np.isfinite(largest)) or np.min(reals) < 0 or largest.max() > _LARGEST_MULTIPLIER:
        raise QuadringError(
            f"its scales differ by a ratio of {largest.max():.3g}, and a multiplier holds "
            f"0 to {_LARGEST_MULTIPLIER}"
        )
    shift = np.minimum(MULTIPLIER_BITS - np.frexp(largest)[1], _LONGEST_SHIFT)
    shift = shift - (np.rint(np.ldexp(largest, shift)) > _LARGEST_MULTIPLIER)
    multipliers = [np.rint(np.ldexp(real, shift)).astype(np.int64) for real in reals]
    return multipliers, shift.astype(np.int64)


def make_requantizer(
    channels: int,
    ratio: ArrayLike,
    *,
    bias: ArrayLike = 0,
    zero_point: ArrayLike = 0,
    post_ratio: ArrayLike = 1.0,
    residual_ratio: ArrayLike = 0.0,
    pre_offset: int = 0,
    pre_clamp: tuple[int, int] = (-32768, 32767),
    clamp: tuple[int, int] = (-128, 127),
    table: Integers | None = None,
) -> Requantizer:
    """The output stage for these real ratios, each a scalar or one value a channel.

    It computes `pre = round((accumulator + bias) * ratio) + pre_offset`, then
    `round(table(pre) * post_ratio + residual * residual_ratio) + zero_point`. With the default
    `post_ratio` and no residual, the second rounding changes nothing. Only `ratio` may be negative.
    """

    def each(value: ArrayLike) -> np.ndarray:
        return np.broadcast_to(value, (channels,)).copy()

    (multiplier,), shift = fixed_point(np.abs(each(ratio)))
    (post, residual), post_shift = fixed_point(each(post_ratio), each(residual_ratio))
    requantizer = Requantizer(
        each(bias).astype(np.int64),
        np.where(each(ratio) < 0, -multiplier, multiplier),
        shift,
        post,
        residual,
        post_shift,
        each(zero_point).astype(np.int64),
        pre_offset,
        *pre_clamp,
        *clamp,
        table,
    )
    check_fields(requantizer)
    return requantizer


def check_fields(requantizer: Requantizer) -> None:
    """Refuses a value that its hardware field cannot hold."""
    for field in (*CHANNEL_PARAMETERS.fields, *LAYER_PARAMETERS.fields):
        low, high = field.limits
        values = np.atleast_1d(getattr(requantizer, field.name))
        outside = values[(values < low) | (values > high)]
        if outside.size:
            raise QuadringError(
                f"its {field.name} of {outside[0]} does not fit the hardware's {field.width} bits"
            )
