"""Pooling, over a window or over the whole map."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from quadring.onnx_import.graph import Kind, Part, Parts, Window
from quadring.onnx_import.limits import window_misfit
from quadring.onnx_import.operators.window import WINDOW_ATTRIBUTES, Axis, make_window, read_axes
from quadring.onnx_import.source import Node
from quadring.onnx_import.translation import Translation, require, translates
from quadring.onnx_import.views import View
from quadring.spec.compute import MEAN_MAX_TAPS
from quadring.spec.uop import WINDOW

MAX_KERNEL = WINDOW["kernel_h"].limits[1]


def _read(translation: Translation, node: Node) -> tuple[Parts, Axis, Axis]:
    kernel = node.attributes["kernel_shape"]
    require(len(kernel) == 2, "only one- and two-dimensional pooling is supported")
    view = translation.feature_map(node.input(0))
    down, across = read_axes(node, view.size, (kernel[0], kernel[1]))
    require(all(down.taps_inside() + across.taps_inside()), "a window holds nothing but padding")
    return view.parts, down, across


# `storage_order` only concerns the indices, which are refused.
@translates(
    "MaxPool",
    "a layer, without the output of indices",
    f"ceil_mode storage_order {WINDOW_ATTRIBUTES}",
)
def max_pool(translation: Translation, node: Node) -> View:
    parts, down, across = _read(translation, node)
    size, window = (down.outputs, across.outputs), make_window(down, across)
    return View.of(translation.emit(node, Kind.MAX, parts, size=size, window=window))


@translates(
    "AveragePool",
    f"a layer, whose window has at most {MEAN_MAX_TAPS} pixels if padding is not counted",
    f"ceil_mode count_include_pad {WINDOW_ATTRIBUTES}",
)
def average_pool(translation: Translation, node: Node) -> View:
    parts, down, across = _read(translation, node)
    size, window = (down.outputs, across.outputs), make_window(down, across)
    taps = math.prod(window.kernel)
    counts_padding = node.attributes.get("count_include_pad", 0)
    if counts_padding:
        same_divisor = not (down.overhang or across.overhang)
    else:
        same_divisor = min(down.taps_inside()) * min(across.taps_inside()) == taps
    if same_divisor:
        gain = 1 / taps
        return View.of(translation.emit(node, Kind.SUM, parts, size=size, window=window, gain=gain))

    require(taps <= MEAN_MAX_TAPS, f"it leaves padding out of more than {MEAN_MAX_TAPS} taps")
    if counts_padding and any((down.before, down.after, across.before, across.after)):
        # The padding counts and the overhang does not, so the padding is stored first.
        height, width = (axis.before + axis.length + axis.after for axis in (down, across))
        frame = Window(pad=window.pad)
        parts = (translation.emit(node, Kind.SUM, parts, size=(height, width), window=frame),)
        window = replace(window, pad=(0, 0))
    return View.of(translation.emit(node, Kind.MEAN, parts, size=size, window=window))


@translates("GlobalAveragePool GlobalMaxPool", "over a map of any size")
def global_pool(translation: Translation, node: Node) -> View:
    view = translation.sampled(node.input(0))
    if not view.is_feature_map:
        return _reduced(translation, node, view, list(range(2, len(view.shape))), keeps=True)
    return View.of(reduce_window(translation, node, view, view.size))


_NO_LINES = "it must reduce a map's rows, its columns or both"
_REDUCING = "axes keepdims noop_with_empty_axes"


@translates(
    "ReduceMean ReduceSum",
    "over any of channels, rows and columns, or over tokens, in any layout",
    _REDUCING,
)
@translates("ReduceMax", "over rows, columns or both, in any layout", _REDUCING)
def reduce(translation: Translation, node: Node) -> View:
    view = translation.sampled(node.input(0))
    rank = len(view.shape)
    axes = sorted({axis % rank for axis in translation.argument(node, 1, "axes", ())})
    if not axes and node.attributes.get("noop_with_empty_axes"):
        return view
    keeps = bool(node.attributes.get("keepdims", 1))
    return _reduced(translation, node, view, axes or list(range(rank)), keeps)


def _reduced(
    translation: Translation, node: Node, view: View, axes: list[int], keeps: bool
) -> View:
    shape = [1 if at in axes else n for at, n in enumerate(view.shape) if keeps or at not in axes]
    count = math.prod(view.shape[axis] for axis in axes)
    groups = np.sort(np.moveaxis(view.places(), axes, range(-len(axes), 0)).reshape(-1, count))

    height, width = view.size
    groups, matrix = _within_one_channel(groups, view)
    require(matrix is None or "Max" not in node.op, _NO_LINES)
    count = groups.shape[1]
    channels, pixels = np.divmod(groups[:, 0], height * width)
    rows, columns = np.divmod(pixels, width)
    for kernel in ((height, width), (height, 1), (1, width), (1, 1)):
        offsets = (np.arange(kernel[0])[:, None] * width + np.arange(kernel[1])).ravel()
        starts = not (np.any(rows % kernel[0]) or np.any(columns % kernel[1]))
        if starts and len(offsets) == count and np.all(groups - groups[:, :1] == offsets):
            break
    else:
        require(matrix is None, _NO_LINES)
        return _over_some_pixels(translation, node, view, groups).rearranged(
            channels.reshape(shape)
        )
    pooled = view
    if matrix is None or kernel != (1, 1):
        pooled = View.of(reduce_window(translation, node, view, kernel))
    if matrix is not None:
        matrix /= 1 if node.op == "ReduceSum" else matrix[0].sum()
        pooled = View.of(mix_channels(translation, node, pooled.parts, matrix))
    return pooled.rearranged(pooled.places()[0, channels, rows, columns].reshape(shape))


def _over_some_pixels(translation: Translation, node: Node, view: View, groups: np.ndarray) -> View:
    """One pixel, from the same pixels of each channel. The window starts in the map's corner."""
    channels, pixels = np.divmod(groups, math.prod(view.size))
    require(np.all(channels == channels[:, :1]) and np.all(pixels == pixels[0]), _NO_LINES)
    rows, columns = np.divmod(pixels[0], view.size[1])
    window = Window((int(rows.max()) + 1, int(columns.max()) + 1))
    require(not window_misfit(window), window_misfit(window))
    counts = np.zeros(window.kernel)
    np.add.at(counts, (rows, columns), 1)
    emit = partial(translation.emit, node, inputs=view.parts, size=(1, 1), window=window)
    if "Max" in node.op:
        require(counts.all(), _NO_LINES)
        return View.of(emit(Kind.MAX))
    shares = counts if node.op == "ReduceSum" else counts / counts.sum()
    weights, bias = np.tile(shares, (view.channels, 1, 1, 1)), np.zeros(view.channels)
    return View.of(emit(Kind.DEPTHWISE, weights=weights, bias=bias, density=0))


def _within_one_channel(groups: np.ndarray, view: View) -> tuple[np.ndarray, np.ndarray | None]:
    """If each group of places has the same pixels of several channels: the matrix that sums those
    channels, and the groups in the map that it makes.
    """
    pixels = math.prod(view.size)
    members = len(np.unique(groups[0] // pixels))
    if members == 1 or groups.shape[1] % members:
        return groups, None
    channels, places = np.divmod(groups.reshape(len(groups), members, -1), pixels)
    if not (np.all(channels == channels[:, :, :1]) and np.all(places == places[:, :1])):
        return groups, None
    sets, numbers = np.unique(channels[:, :, 0], axis=0, return_inverse=True)
    matrix = np.zeros((len(sets), view.channels))
    np.add.at(matrix, (np.arange(len(sets))[:, None], sets), 1)
    return numbers.reshape(-1, 1) * pixels + places[:, 0], matrix


def mix_channels(translation: Translation, node: Node, parts: Parts, matrix: np.ndarray) -> Part:
    """A 1×1 convolution that stands for none of the model's MACs."""
    weights, bias = matrix[:, :, None, None], np.zeros(len(matrix))
    return translation.emit(node, Kind.CONV, parts, weights=weights, bias=bias, density=0)


def reduce_window(
    translation: Translation, node: Node, view: View, kernel: tuple[int, int]
) -> Part:
    """Each side of `kernel` is the map's, or 1."""
    kind = Kind.MAX if "Max" in node.op else Kind.SUM
    parts, size = view.parts, view.size
    gain = 1.0 if node.op.endswith(("Max", "MaxPool", "Sum")) else 1 / math.prod(kernel)
    if max(kernel) > MAX_KERNEL:
        block = _divided(kernel, (MAX_KERNEL, MAX_KERNEL))
        size, kernel = _divided(size, block), _divided(kernel, block)
        window, first = Window(block, stride=block), 1 if kind is Kind.MAX else 1 / math.prod(block)
        parts = (translation.emit(node, kind, parts, size=size, window=window, gain=first),)
        gain /= first
    size = _divided(size, kernel)
    return translation.emit(node, kind, parts, size=size, window=Window(kernel), gain=gain)


def _divided(size: tuple[int, int], by: tuple[int, int]) -> tuple[int, int]:
    return -(-size[0] // by[0]), -(-size[1] // by[1])
