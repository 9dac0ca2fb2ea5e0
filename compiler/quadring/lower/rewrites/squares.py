"""Stems of stride 2, which read a folded input, with a tile for each word of taps.

A folded word is a square of four pixels. A 3×3 window covers one square and only parts of three
others, so helper layers pack the taps from those into one word. That pays if the stem has several
output groups.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from quadring.lower.fold import SQUARE
from quadring.lower.rewrites.helpers import Chain, helper_layer
from quadring.quantize.graph import Kind, Layer, Segment, Tensor, Window
from quadring.spec.machine import PIXEL_LANES


def square_chains(layer: Layer, image: Tensor) -> Iterator[Chain]:
    source, window, channels = Segment.whole(image), layer.window, image.channels
    size = image.height // 2, image.width // 2
    if (
        (layer.kind, layer.inputs, window.stride) != (Kind.CONV, (source,), SQUARE.stride)
        or channels > PIXEL_LANES
        or (2 * size[0], 2 * size[1]) != (image.height, image.width)
        or layer.output.height > size[0]
        or layer.output.width > size[1]
    ):
        return
    assert layer.weights is not None
    taps = np.indices(window.kernel).reshape(2, -1).T
    squares, places = np.divmod(taps * window.dilation - window.pad, 2)
    is_own = ~squares.any(axis=1)
    if is_own.all():
        return

    # Each lane of the helpers is one channel of one tap.
    tap, channel = np.nonzero(np.outer(~is_own, np.ones(channels)))
    lanes, before = np.arange(len(tap)), np.maximum(-squares.min(axis=0), 0)
    copies = np.zeros((len(lanes), channels, *SQUARE.kernel), np.int8)
    copies[lanes, channel, *places[tap].T] = 1
    repeated = helper_layer(layer, "repeated", Kind.CONV, source, SQUARE, size, copies)
    (top, left), (height, width) = before.tolist(), (squares.max(axis=0) + before + 1).tolist()
    picks = np.zeros((len(lanes), 1, height, width), np.int8)
    picks[lanes, 0, squares[tap, 0] + top, squares[tap, 1] + left] = 1
    reach, copied = Window((height, width), pad=(top, left)), Segment.whole(repeated.output)
    packed = helper_layer(layer, "packed", Kind.DEPTHWISE, copied, reach, size, picks)

    by_tap = layer.weights.reshape(layer.output.channels, channels, -1)
    weights = np.zeros((layer.output.channels, channels + len(lanes), *SQUARE.kernel), np.int8)
    rows, columns = places[is_own].T
    weights[:, :channels, rows, columns] = by_tap[:, :, is_own]
    weights[:, channels:, 0, 0] = by_tap[:, channel, tap]
    inputs = source, replace(Segment.whole(packed.output), upsample=1)
    density = layer.density * layer.weights.size / weights.size
    stem = replace(layer, inputs=inputs, window=SQUARE, weights=weights, density=density)
    yield repeated, packed, stem
