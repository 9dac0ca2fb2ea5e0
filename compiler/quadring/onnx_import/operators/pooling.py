"""Pooling, over a window or over the whole map."""

import math
from dataclasses import replace

from quadring.onnx_import.graph import Kind, Part, Parts, Window
from quadring.onnx_import.operators.window import WINDOW_ATTRIBUTES, Axis, make_window, read_axes
from quadring.onnx_import.source import Node
from quadring.onnx_import.translation import Translation, require, translates
from quadring.onnx_import.views import View
from quadring.spec.compute import MEAN_MAX_TAPS
from quadring.spec.uop import WINDOW

MAX_KERNEL = WINDOW["kernel_h"].limits[1]


def _read(translation: Translation, node: Node) -> tuple[Parts, Axis, Axis]:
    kernel = node.attributes["kernel_shape"]
    require(len(kernel) == 2, "only two-dimensional pooling is supported")
    view = translation.feature_map(node.input(0))
    down, across = read_axes(node, view.size, (kernel[0], kernel[1]))
    require(all(down.taps_inside() + across.taps_inside()), "a window holds nothing but padding")
    return view.parts, down, across


# `storage_order` only concerns the indices, which are refused.
@translates("MaxPool", "without the indices", f"ceil_mode storage_order {WINDOW_ATTRIBUTES}")
def max_pool(translation: Translation, node: Node) -> View:
    parts, down, across = _read(translation, node)
    size, window = (down.outputs, across.outputs), make_window(down, across)
    return View.of(translation.emit(node, Kind.MAX, parts, size=size, window=window))


@translates(
    "AveragePool",
    f"up to {MEAN_MAX_TAPS} taps where padding is left out of the count",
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


@translates("GlobalAveragePool GlobalMaxPool", "a map of any size")
def global_pool(translation: Translation, node: Node) -> View:
    view = translation.feature_map(node.input(0))
    return View.of(_reduce(translation, node, view, "Max" in node.op))


@translates("ReduceMean ReduceMax", "over rows and columns", "axes keepdims noop_with_empty_axes")
def reduce_pixels(translation: Translation, node: Node) -> View:
    view = translation.sampled(node.input(0))
    axes = sorted(axis % len(view.shape) for axis in translation.argument(node, 1, "axes", ()))
    require(axes == [2, 3] and view.is_feature_map, "it must reduce an NCHW map's rows and columns")
    pooled = View.of(_reduce(translation, node, view, "Max" in node.op))
    return pooled if node.attributes.get("keepdims", 1) else replace(pooled, shape=pooled.shape[:2])


def _reduce(translation: Translation, node: Node, view: View, maximum: bool) -> Part:
    kind = Kind.MAX if maximum else Kind.SUM
    parts, size, remaining = view.parts, view.size, float(math.prod(view.size))
    if max(size) > MAX_KERNEL:
        block = -(-size[0] // MAX_KERNEL), -(-size[1] // MAX_KERNEL)
        size = -(-size[0] // block[0]), -(-size[1] // block[1])
        window, gain = Window(block, stride=block), 1.0 if maximum else 1 / math.prod(block)
        parts = (translation.emit(node, kind, parts, size=size, window=window, gain=gain),)
        remaining *= gain
    gain = 1.0 if maximum else 1 / remaining
    return translation.emit(node, kind, parts, size=(1, 1), window=Window(size), gain=gain)
