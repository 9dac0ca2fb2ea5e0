"""Any rearrangement of a small map, at the price of a weight for each pair of elements.

One convolution, whose kernel is the whole map, lists the wanted elements as the channels of one
pixel. A second slides its kernel over that pixel, so each output pixel has weights of its own.
"""

import math

import numpy as np

from quadring.onnx_import.graph import Window
from quadring.onnx_import.limits import tiles_misfit, window_misfit
from quadring.onnx_import.views import View
from quadring.spec.machine import groups_of

MAX_DENSE_TILES = 1024  # in one layer: 256 KiB of weights


def is_affordable(outputs: int, inputs: int, window: Window) -> bool:
    tiles = groups_of(outputs) * groups_of(inputs) * math.prod(window.kernel)
    misfit = window_misfit(window) or tiles_misfit(inputs, window.kernel)
    return tiles <= MAX_DENSE_TILES and not misfit


def spreading_window(size: tuple[int, int]) -> Window:
    """Over a lone pixel, it gives a map of this size: its kernel, mirrored."""
    return Window(size, pad=(size[0] - 1, size[1] - 1))


def listing_weights(view: View) -> np.ndarray:
    """Output channel `n` is the view's `n`-th element."""
    places = view.places().ravel()
    weights = np.zeros((len(places), view.channels * math.prod(view.size)))
    weights[np.arange(len(places)), places] = 1
    return weights.reshape(len(places), view.channels, *view.size)


def spreading_weights(view: View) -> np.ndarray:
    """For a view of one pixel's channels, in the shape `[1, channels, height, width]`."""
    mirrored = view.places()[0, :, None, ::-1, ::-1]
    return (mirrored == np.arange(view.channels)[:, None, None]).astype(np.float64)
