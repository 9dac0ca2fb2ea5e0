"""Convolutions of a few channels, which spend a whole tile on each tap, with fuller tiles.

Helper layers *pack* a block of neighbouring taps into the channels of each pixel. The convolution
then has one tap for each block.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from quadring.lower.rewrites.helpers import Chain, along, helper_layer, mixed, size_of
from quadring.quantize.graph import BROADCAST, Kind, Layer, Segment, Window
from quadring.spec.machine import LANES

MOST_PACKED_CHANNELS = 4 * LANES
LINE_BUFFER_TAPS = 3  # a smaller depthwise kernel is fastest when zeros bring it to this size


class _Axis(NamedTuple):
    """One axis of a packing. Both windows are a kernel, a stride, a dilation and a padding."""

    packer: tuple[int, int, int, int]
    length: int  # of the packed map
    reader: tuple[int, int, int, int]


def packed_chains(layer: Layer) -> Iterator[Chain]:
    if layer.kind is not Kind.CONV or len(layer.inputs) > 1 or layer.window.kernel == (1, 1):
        return
    (source,) = layer.inputs
    if 2 * source.channels > LANES or source.upsample == BROADCAST:
        return
    if source.channels == layer.output.channels == 1 and source.first % LANES == 0:
        yield (replace(layer, kind=Kind.DEPTHWISE),)
    for rows, columns in product(*map(_block_sides, layer.window.kernel)):
        if source.channels < rows * columns * source.channels <= MOST_PACKED_CHANNELS:
            down, across = _axis(layer, 0, rows), _axis(layer, 1, columns)
            packer = _window(down.packer, across.packer)
            reader = _window(down.reader, across.reader)
            for helpers in _packers(layer, packer, (down.length, across.length)):
                yield *helpers, _reading_blocks(layer, helpers[-1], packer.kernel, reader)


def _window(down: tuple[int, ...], across: tuple[int, ...]) -> Window:
    kernel, stride, dilation, pad = zip(down, across, strict=True)
    return Window(kernel, stride, dilation, pad)


def _block_sides(taps: int) -> list[int]:
    """The shortest side for each number of blocks."""
    return sorted({-(-taps // blocks) for blocks in range(1, taps + 1)})


def _axis(layer: Layer, axis: int, side: int) -> _Axis:
    window = layer.window
    taps, stride = window.kernel[axis], window.stride[axis]
    dilation, pad = window.dilation[axis], window.pad[axis]
    if side == 1:
        return _Axis((1, 1, 1, 0), size_of(layer.inputs[0])[axis], (taps, stride, dilation, pad))
    blocks, outputs = -(-taps // side), size_of(Segment.whole(layer.output))[axis]
    between_blocks = side * dilation if blocks > 1 else stride
    # A block that starts in the padding still holds pixels, so those blocks are stored too.
    step = math.gcd(stride, between_blocks)
    length = ((outputs - 1) * stride + (blocks - 1) * between_blocks) // step + 1
    reader = blocks, stride // step, between_blocks // step, 0
    return _Axis((side, step, dilation, pad), length, reader)


def _packers(layer: Layer, window: Window, size: tuple[int, int]) -> Iterator[Chain]:
    """Each leaves the block's values in the order of channel, row and column."""
    (source,) = layer.inputs
    yield (_select(layer, "packed", source, window, size),)
    if min(window.kernel) > 1:
        rows = _select(layer, "rows", source, along(0, window), mixed(0, size, size_of(source)))
        yield rows, _select(layer, "packed", Segment.whole(rows.output), along(1, window), size)

    # A depthwise layer takes all its taps at once, and each of its channels can pick another.
    taps = math.prod(window.kernel)
    copies = np.eye(source.channels, dtype=np.int8).repeat(taps, axis=0)[:, :, None, None]
    repeated = helper_layer(layer, "repeated", Kind.CONV, source, Window(), size_of(source), copies)
    picks = np.tile(_one_tap_each(1, window), (source.channels, 1, 1, 1))
    down, across = (max(0, LINE_BUFFER_TAPS - side) for side in window.kernel)
    picks = np.pad(picks, ((0, 0), (0, 0), (0, down), (0, across)))
    window = replace(window, kernel=(picks.shape[2], picks.shape[3]))
    copied = Segment.whole(repeated.output)
    yield repeated, helper_layer(layer, "packed", Kind.DEPTHWISE, copied, window, size, picks)


def _one_tap_each(channels: int, window: Window) -> np.ndarray:
    count = channels * math.prod(window.kernel)
    return np.eye(count, dtype=np.int8).reshape(count, channels, *window.kernel)


def _select(
    layer: Layer, role: str, source: Segment, window: Window, size: tuple[int, int]
) -> Layer:
    weights = _one_tap_each(source.channels, window)
    return helper_layer(layer, role, Kind.CONV, source, window, size, weights)


def _reading_blocks(layer: Layer, packer: Layer, block: tuple[int, int], window: Window) -> Layer:
    assert layer.weights is not None
    outputs, channels, height, width = layer.weights.shape
    (rows, columns), (down, across) = block, window.kernel
    whole = np.zeros((outputs, channels, down * rows, across * columns), np.int8)
    whole[:, :, :height, :width] = layer.weights
    blocks = whole.reshape(outputs, channels, down, rows, across, columns)
    weights = blocks.transpose(0, 1, 3, 5, 2, 4).reshape(outputs, -1, down, across)
    density = layer.density * layer.weights.size / weights.size
    inputs = (Segment.whole(packer.output),)
    return replace(layer, inputs=inputs, window=window, weights=weights, density=density)
