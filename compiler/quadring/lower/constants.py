"""Lays weights, parameters and tables out as SRAM words."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from quadring.spec.arithmetic import Integers, Requantizer
from quadring.spec.compute import CHANNEL_PARAMETERS, LAYER_PARAMETERS, TABLE_ENTRY
from quadring.spec.machine import LANES, WORD_BYTES, groups_of


def _by_group(array: NDArray) -> NDArray[np.int8]:
    """Pads the first axis to whole groups, and splits it into `[group, lane]`."""
    padded = np.zeros((groups_of(len(array)) * LANES, *array.shape[1:]), np.int8)
    padded[: len(array)] = array
    return padded.reshape(-1, LANES, *array.shape[1:])


def dense_tiles(weights: NDArray[np.int8]) -> bytes:
    """From `[out, in, kh, kw]`, with `in` a whole number of groups."""
    grouped = _by_group(weights)
    grouped = grouped.reshape(len(grouped), LANES, -1, LANES, *weights.shape[2:])
    return grouped.transpose(0, 2, 4, 5, 3, 1).tobytes()


def depthwise_tiles(weights: NDArray[np.int8], zero_points: Integers, taps_a_tile: int) -> bytes:
    """From `[channels, 1, kh, kw]` and the input's zero point in each channel."""
    taps = _by_group(weights.reshape(len(weights), -1, taps_a_tile)).transpose(0, 2, 3, 1)
    zeros = np.broadcast_to(_by_group(zero_points)[:, None, None], (*taps.shape[:2], 1, LANES))
    return np.concatenate([zeros, taps[:, :, ::-1]], axis=2).tobytes()


def parameter_words(requantizer: Requantizer) -> bytes:
    """Seventeen words a group. Lanes past the last channel get zeros."""
    layer = LAYER_PARAMETERS.pack(
        **{field.name: getattr(requantizer, field.name) for field in LAYER_PARAMETERS.fields}
    )
    columns = {f.name: getattr(requantizer, f.name).tolist() for f in CHANNEL_PARAMETERS.fields}
    channels = [
        CHANNEL_PARAMETERS.pack(**dict(zip(columns, values, strict=True)))
        for values in zip(*columns.values(), strict=True)
    ]
    channels += [0] * (-len(channels) % LANES)
    return b"".join(
        word.to_bytes(WORD_BYTES, "little")
        for first in range(0, len(channels), LANES)
        for word in [*channels[first : first + LANES], layer]
    )


def table_words(knots: Integers) -> bytes:
    entries = [TABLE_ENTRY.pack(left=left, right=right) for left, right in pairwise(knots.tolist())]
    return np.array(entries, "<u4").tobytes()
