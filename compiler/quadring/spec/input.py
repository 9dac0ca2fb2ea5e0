"""How the input engine rearranges a picture's pixels, so that the first layer fills more lanes."""

from collections.abc import Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from quadring.spec.machine import LANES, PACKED_PIXELS, PATCH_GROUPS, PATCH_LANES, PIXEL_LANES


def fold_pixels(pixels: np.ndarray) -> np.ndarray:
    """Words `[y, x, 16]` of four-lane pixels, to a word for each 2x2 square."""
    height, width = pixels.shape[0] // 2, pixels.shape[1] // 2
    squares = pixels[..., :PIXEL_LANES].reshape(height, 2, width, 2, -1)
    return squares.swapaxes(1, 2).reshape(height, width, LANES)


def gather_patches(pixels: np.ndarray, above: np.ndarray | None, padding: int) -> np.ndarray:
    """For each 2x2 square, the 3x3 patch that it ends. `above` is the row before, if any."""
    framed = np.pad(pixels[..., :PATCH_LANES], [(1, 0), (1, 0), (0, 0)], constant_values=padding)
    if above is not None:
        framed[0, 1:] = above[:, :PATCH_LANES]
    patches = sliding_window_view(framed, (3, 3, PATCH_LANES))[::2, ::2]
    lanes = patches.reshape(*patches.shape[:2], -1)
    return np.pad(lanes, [(0, 0), (0, 0), (0, PATCH_GROUPS * LANES - lanes.shape[2])])


def input_beats(body: Mapping[str, int], groups: int) -> int:
    """What an `INPUT` takes from the stream for each word of a stored row."""
    return (1 if body["packed"] else PACKED_PIXELS) if body["fold"] else groups
