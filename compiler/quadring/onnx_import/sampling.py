"""Strided slices, crops and space-to-depth, as convolutions that only pick pixels."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from quadring.onnx_import.dense import is_affordable
from quadring.onnx_import.graph import (
    AnyOperation,
    FloatGraph,
    FloatOperation,
    Kind,
    Part,
    Parts,
    Window,
)
from quadring.onnx_import.limits import LONGEST_DILATION, LONGEST_PAD, tiles_misfit, window_misfit
from quadring.onnx_import.views import View, distinct_channels, select_channels


class Sampling(NamedTuple):
    """A convolution in which each output channel has a single weight, of one."""

    inputs: Parts
    weights: np.ndarray
    window: Window


def read_sampling(view: View) -> Sampling | None:
    """If each channel of the view is a regular grid of one stored channel's pixels."""
    if view.order is None or len(view.shape) != 4 or view.shape[0] != 1:
        return None
    planes = view.order[0]
    channels, rows, columns = np.unravel_index(planes[:, 0, 0], (view.channels, *view.size))
    down = int(planes[0, :2, 0][-1] - planes[0, 0, 0]) // view.size[1] or 1
    across = int(planes[0, 0, :2][-1] - planes[0, 0, 0]) or 1
    y, x = np.indices(planes.shape[1:]) * np.array([down, across])[:, None, None]
    inside = rows.max() + y.max() < view.size[0] and columns.max() + x.max() < view.size[1]
    regular = np.array_equal(planes, planes[:, :1, :1] + y * view.size[1] + x)
    if min(down, across) < 1 or not (inside and regular):
        return None
    window, (row_taps, column_taps) = _window_over((rows, columns), (down, across))
    if window_misfit(window) or tiles_misfit(view.channels, window.kernel):
        return None
    weights = np.zeros((len(planes), view.channels, *window.kernel))
    weights[np.arange(len(planes)), channels, row_taps, column_taps] = 1
    # In stored order, so that a stem reads the input whole.
    used = np.unique(channels)
    parts = select_channels(view.parts, used.tolist())
    return Sampling(*distinct_channels(parts, weights[:, used]), window)


def read_patches(view: View) -> tuple[Sampling, tuple[int, int]] | None:
    """If each of the view's rows joins pixels, on a regular grid: also the size of that grid."""
    area, rows = math.prod(view.size), view.places().reshape(-1, view.shape[-1])
    channels, pixels = np.divmod(rows[0], area)
    if len(rows) == 1 or not (np.ptp(channels) and np.ptp(pixels)):
        return None
    down = rows[:, 0] % area // view.size[1]
    if len(rows) % (width := int(np.sum(down == down[0]))):
        return None
    planes = rows.T.reshape(1, -1, len(rows) // width, width)
    sampling = read_sampling(view.rearranged(planes))
    if sampling and is_affordable(len(channels), sampling.weights.shape[1], sampling.window):
        return sampling, (len(rows) // width, width)
    return None


def _window_over(
    offsets: Sequence[np.ndarray], stride: tuple[int, int]
) -> tuple[Window, list[np.ndarray]]:
    """The smallest window with a tap at each offset, down and across; and which tap each is."""
    top, left = pads = [max(0, -int(each.min())) for each in offsets]
    shifted = [each + pad for each, pad in zip(offsets, pads, strict=True)]
    down, across = steps = [math.gcd(*each.ravel().tolist()) or 1 for each in shifted]
    taps = [each // step for each, step in zip(shifted, steps, strict=True)]
    height, width = (int(each.max()) + 1 for each in taps)
    return Window((height, width), stride, (down, across), (top, left)), taps


def shifting_steps(offset: tuple[int, int]) -> list[tuple[Window, tuple[int, int]]]:
    """Windows whose last taps, in turn, reach so far down and across; and what each leaves."""
    steps: list[tuple[Window, tuple[int, int]]] = []
    while any(offset) or not steps:
        kernel, dilation, pad, offset = zip(*map(_shifting_step, offset), strict=True)
        steps.append((Window(kernel, dilation=dilation, pad=pad), offset))
    return steps


def _shifting_step(offset: int) -> tuple[int, int, int, int]:
    """A kernel, a dilation, a padding and the offset that is left."""
    if offset <= 0:
        pad = min(-offset, LONGEST_PAD)
        return 1, 1, pad, offset + pad
    dilation = min(offset, LONGEST_DILATION)
    return offset // dilation + 1, dilation, 0, offset % dilation


def fold_sampling(graph: FloatGraph) -> FloatGraph:
    """A convolution reads the pixels where they lie, so a Focus stem is one 6×6 layer."""
    samplers: dict[Parts, FloatOperation] = {}
    operations: list[AnyOperation] = []
    for operation in graph.operations:
        if isinstance(operation, FloatOperation) and operation.kind is Kind.CONV:
            if sampler := samplers.get(operation.inputs):
                operation = _through(sampler, operation) or operation
            if (
                operation.selects
                and _fills_every_channel(operation)
                and _reaches_every_edge(operation)
            ):
                samplers[(Part.whole(operation.output),)] = operation
        operations.append(operation)
    return replace(graph, operations=tuple(operations)).without_dead_operations()


def _fills_every_channel(sampler: FloatOperation) -> bool:
    assert sampler.weights is not None
    return np.count_nonzero(sampler.weights) == len(sampler.weights)


def _reaches_every_edge(sampler: FloatOperation) -> bool:
    """Then padding around its output falls on padding around its input."""
    window, sizes = sampler.window, (sampler.inputs[0].size, sampler.output.size)
    axes = zip(window.kernel, window.dilation, window.stride, window.pad, *sizes, strict=True)
    return all(
        not pad and (kernel - 1) * dilation < stride and outputs * stride >= inputs
        for kernel, dilation, stride, pad, inputs, outputs in axes
    )


def _through(sampler: FloatOperation, reader: FloatOperation) -> FloatOperation | None:
    assert sampler.weights is not None and reader.weights is not None
    first, second = sampler.window, reader.window
    _, channels, *picks = np.nonzero(sampler.weights)
    if reader.selects or second.spacing > 1:
        return None
    offsets = [
        (np.arange(second.kernel[axis]) * second.dilation[axis] - second.pad[axis])
        * first.stride[axis]
        + picks[axis][:, None] * first.dilation[axis]
        for axis in (0, 1)
    ]
    stride = first.stride[0] * second.stride[0], first.stride[1] * second.stride[1]
    window, (rows, columns) = _window_over(offsets, stride)
    inputs = sampler.weights.shape[1]
    if window_misfit(window) or tiles_misfit(inputs, window.kernel):
        return None
    weights = np.zeros((len(reader.weights), inputs, *window.kernel))
    taps: Any = slice(None), channels[:, None, None], rows[:, :, None], columns[:, None, :]
    np.add.at(weights, taps, reader.weights)
    return replace(reader.reweighted(sampler.inputs, weights), window=window)
