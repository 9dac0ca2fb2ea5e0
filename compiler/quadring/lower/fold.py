"""Rewrites a strided stem to read a 2x2 space-to-depth input, which fills more of the lanes."""

import numpy as np
from numpy.typing import NDArray

from quadring.quantize.graph import AnyLayer, IntegerGraph, Kind, Layer, Segment, Window
from quadring.spec.machine import FOLD_PAIRS, LANES, PIXEL_LANES


def can_fold(graph: IntegerGraph) -> bool:
    """True if the input is narrow and even, and only convolutions of even stride read it."""
    image = graph.input

    def suits(layer: AnyLayer) -> bool:
        return (
            isinstance(layer, Layer)
            and layer.kind == Kind.CONV
            and layer.inputs == (Segment.whole(image),)
            and not (layer.residual and layer.residual.tensor is image)
            and all(stride % 2 == 0 for stride in layer.window.stride)
        )

    readers = [layer for layer in graph.layers if any(s.tensor is image for s in layer.operands)]
    return (
        image.channels <= PIXEL_LANES
        and image.height % 2 == image.width % 2 == 0
        and image.width <= 2 * FOLD_PAIRS
        and all(suits(layer) for layer in readers)
    )


def fold_convolution(weights: NDArray[np.int8], window: Window) -> tuple[NDArray[np.int8], Window]:
    """The same convolution over the folded input: weights `[out, 16, kh, kw]` and their window."""
    rows, columns = (
        np.arange(taps) * dilation - pad
        for taps, dilation, pad in zip(window.kernel, window.dilation, window.pad, strict=True)
    )
    top, left = int(rows[0]) >> 1, int(columns[0]) >> 1
    kernel = ((int(rows[-1]) >> 1) - top + 1, (int(columns[-1]) >> 1) - left + 1)
    outputs, channels = weights.shape[:2]
    folded = np.zeros((outputs, LANES, *kernel), np.int8)
    for i, y in enumerate(rows):
        for j, x in enumerate(columns):
            lane = PIXEL_LANES * (2 * (y & 1) + (x & 1))
            folded[:, lane : lane + channels, (y >> 1) - top, (x >> 1) - left] = weights[:, :, i, j]
    stride = (window.stride[0] // 2, window.stride[1] // 2)
    return folded, Window(kernel, stride, pad=(-top, -left))
