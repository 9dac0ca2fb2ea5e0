"""Lays weights, parameters and tables out as SRAM words."""

from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from quadring.spec.arithmetic import Integers, Requantizer
from quadring.spec.compute import CHANNEL_PARAMETERS, LAYER_PARAMETERS, TABLE_ENTRY
from quadring.spec.depthwise import WindowTiling
from quadring.spec.machine import LANES, WORD_BYTES, groups_of
from quadring.spec.uop import TILE_WORDS, Opcode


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


def depthwise_tiles(
    weights: NDArray[np.int8], zero_points: Integers, tiling: WindowTiling | None
) -> bytes:
    """From `[channels, 1, kh, kw]` and each channel's zero point. No `tiling` is a tile per tap."""
    taps = _by_group(weights.reshape(len(weights), -1)).swapaxes(1, 2)
    places = tiling.places() if tiling else [(tap, 1) for tap in range(taps.shape[1])]
    tile, word = np.transpose(places)
    words = tiling.tile_words if tiling else TILE_WORDS[Opcode.DEPTHWISE]
    tiles = np.zeros((len(taps), tile.max() + 1, words, LANES), np.int8)
    tiles[:, :, 0] = _by_group(zero_points)[:, None]
    tiles[:, tile, word] = taps
    return tiles.tobytes()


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
    return _table_words(tuple(knots.tolist()))


@lru_cache(maxsize=256)
def _table_words(knots: tuple[int, ...]) -> bytes:
    """A layer is lowered once for each form of it that is costed."""
    entries = [TABLE_ENTRY.pack(left=left, right=right) for left, right in pairwise(knots)]
    return np.array(entries, "<u4").tobytes()
