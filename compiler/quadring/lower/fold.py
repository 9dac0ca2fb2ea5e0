"""Rewrites a strided stem to read a 2x2 space-to-depth input, which fills more of the lanes."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from quadring.lower.gather import gather
from quadring.lower.operation import GroupView, Stored
from quadring.quantize.graph import AnyLayer, IntegerGraph, Kind, Layer, Segment, Tensor, Window
from quadring.spec.machine import FOLD_PAIRS, LANES, PIXEL_LANES

SQUARE = Window((2, 2), (2, 2))  # over a folded input, it is one tap


def can_fold(graph: IntegerGraph) -> bool:
    """True if the input is narrow and even, and only convolutions of even stride read it."""
    image = graph.input

    def suits(layer: AnyLayer) -> bool:
        return (
            isinstance(layer, Layer)
            and layer.kind == Kind.CONV
            and layer.inputs[0] == Segment.whole(image)
            and (len(layer.inputs) == 1 or _reads_others_by_square(layer))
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


def _reads_others_by_square(layer: Layer) -> bool:
    """Its other inputs have one pixel for each square, which it reads once."""
    assert layer.weights is not None
    image, *others = layer.inputs
    taps = layer.weights[:, image.channels :].any(axis=(0, 1))
    halved = all(each.upsample == 1 and each.tensor is not image.tensor for each in others)
    return layer.window == SQUARE and halved and not taps.ravel()[1:].any()


def gather_folded(
    layer: Layer, stored: Mapping[Tensor, Stored]
) -> tuple[tuple[GroupView, ...], NDArray[np.int8], Window]:
    """As `gather`, for a layer that reads the folded input; and the window over that."""
    assert layer.weights is not None
    image, *others = layer.inputs
    weights, window = fold_convolution(layer.weights[:, : image.channels], layer.window)
    views = (GroupView.whole(stored[image.tensor]),)
    if not others:
        return views, weights, window
    inputs = tuple(replace(each, upsample=0) for each in others)
    rest = replace(layer, inputs=inputs, weights=layer.weights[:, image.channels :, :1, :1])
    more_views, more_weights = gather(rest, stored)
    return views + more_views, np.concatenate([weights, more_weights], axis=1), window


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
