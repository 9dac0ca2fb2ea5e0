"""Operators with weights."""

import math

import numpy as np

from quadring.onnx_import.graph import Kind, Window
from quadring.onnx_import.limits import tiles_misfit, window_misfit
from quadring.onnx_import.operators.arithmetic import scale_channels
from quadring.onnx_import.operators.window import (
    WINDOW_ATTRIBUTES,
    make_window,
    read_axes,
    read_transposed_axes,
)
from quadring.onnx_import.operators.zero_stuffing import stuff_zeros
from quadring.onnx_import.source import Node
from quadring.onnx_import.translation import Translation, require, translates
from quadring.onnx_import.views import View


@translates(
    "Conv",
    "two-dimensional, with constant weights; groups other than depthwise run as dense weights",
    f"group {WINDOW_ATTRIBUTES}",
)
def convolution(translation: Translation, node: Node) -> View:
    weights = translation.constant(node.input(1)).astype(np.float64)
    require(weights.ndim == 4, "only two-dimensional convolution is supported")
    view = translation.feature_map(node.input(0))
    outputs, inputs, height, width = weights.shape
    groups = node.attributes.get("group", 1)
    require(
        inputs * groups == view.channels and outputs % groups == 0,
        f"its weights are for {inputs * groups} channels, and its input has {view.channels}",
    )
    kernel = tuple(node.attributes.get("kernel_shape", (height, width)))
    require(kernel == (height, width), "its kernel_shape is not that of its weights")
    down, across = read_axes(node, view.size, (height, width))
    size = down.outputs, across.outputs
    return _convolve(translation, node, view, weights, make_window(down, across), size)


@translates(
    "ConvTranspose",
    "strides that are powers of two; a convolution over the input with zeros between its pixels",
    f"group output_padding output_shape {WINDOW_ATTRIBUTES}",
)
def transposed_convolution(translation: Translation, node: Node) -> View:
    weights = translation.constant(node.input(1)).astype(np.float64)
    require(weights.ndim == 4, "only two-dimensional convolution is supported")
    view = translation.feature_map(node.input(0))
    inputs, outputs, height, width = weights.shape
    groups = node.attributes.get("group", 1)
    require(
        inputs == view.channels and inputs % groups == 0,
        f"its weights are for {inputs} channels, and its input has {view.channels}",
    )
    kernel = tuple(node.attributes.get("kernel_shape", (height, width)))
    require(kernel == (height, width), "its kernel_shape is not that of its weights")
    spacing, down, across = read_transposed_axes(node, view.size, (height, width))
    window, size = make_window(down, across), (down.outputs, across.outputs)

    by_group = weights.reshape(groups, -1, outputs, height, width)[..., ::-1, ::-1]
    mirrored = by_group.swapaxes(1, 2).reshape(groups * outputs, -1, height, width)
    density = math.prod(view.size) / math.prod(size)
    stuffed = stuff_zeros(translation, node, view, spacing)
    return _convolve(translation, node, stuffed, mirrored, window, size, density)


def _convolve(
    translation: Translation,
    node: Node,
    view: View,
    weights: np.ndarray,
    window: Window,
    size: tuple[int, int],
    density: float = 1.0,
) -> View:
    outputs, groups = len(weights), view.channels // weights.shape[1]
    kind = Kind.DEPTHWISE if 1 < groups == view.channels == outputs else Kind.CONV
    if kind is Kind.CONV:
        _check_tiles(view.channels, window.kernel)
        weights, density = _dense(weights, groups), density / groups
    output = translation.emit(
        node,
        kind,
        view.parts,
        size=size,
        window=window,
        weights=weights,
        weight_scale=_own_scale(translation, node, outputs),
        bias=_bias(translation, node, outputs),
        density=density,
    )
    return View.of(output)


@translates(
    "Gemm MatMul",
    "constant weights times a flattened map, or times each pixel's channels; a convolution",
    "alpha beta transA transB",
)
def fully_connected(translation: Translation, node: Node) -> View:
    view = translation.stored(node.input(0))
    require(node.input(1) in translation.source.constants, "it multiplies two computed tensors")
    matrix = translation.constant(node.input(1)).astype(np.float64)
    require(matrix.ndim == 2, "its weights are not a matrix")
    matrix = matrix if node.attributes.get("transB") else matrix.T
    shape = view.shape[::-1] if node.attributes.get("transA") else view.shape
    require(shape[-1] == matrix.shape[1], "its weights do not match its input")
    rows = (view.places().T if node.attributes.get("transA") else view.places()).reshape(
        -1, shape[-1]
    )
    kernel, size, terms, pixels = view.size, (1, 1), rows[0], np.zeros(1, int)
    if len(rows) > 1:
        channels, places = np.divmod(rows, math.prod(view.size))
        by_pixel = np.all(channels == channels[0]) and np.all(places == places[:, :1])
        require(by_pixel, "its input is neither one row nor a row of channels for each pixel")
        kernel, size, terms, pixels = (1, 1), view.size, channels[0], places[:, 0]
    window = Window(kernel)
    require(not window_misfit(window), window_misfit(window))
    _check_tiles(view.channels, kernel)

    # Each column goes to the channel and pixel that it multiplies, however they were flattened.
    outputs, alpha = len(matrix), node.attributes.get("alpha", 1.0)
    columns = np.zeros((view.channels * math.prod(kernel), outputs))
    np.add.at(columns, terms, alpha * matrix.T)
    scale = _own_scale(translation, node, outputs)
    output = translation.emit(
        node,
        Kind.CONV,
        view.parts,
        size=size,
        window=window,
        weights=columns.T.reshape(outputs, view.channels, *kernel),
        weight_scale=None if scale is None else scale * abs(alpha),
        bias=_bias(translation, node, outputs) * node.attributes.get("beta", 1.0),
    )
    order = pixels[:, None] + np.arange(outputs) * math.prod(size)
    return View.of(output).rearranged(order.reshape(*shape[:-1], outputs))


@translates(
    "BatchNormalization",
    "folded into the convolution before it, or else a 1×1 depthwise layer",
    "epsilon momentum spatial training_mode",  # momentum matters only in training
)
def batch_normalization(translation: Translation, node: Node) -> View:
    require(not node.attributes.get("training_mode"), "it is in training mode")
    require(node.attributes.get("spatial", 1), "it normalises each pixel apart")
    view = translation.sampled(node.input(0))
    if view.order is not None or view.shape[:2] != (1, view.channels):
        view = translation.feature_map(node.input(0))
    scale, offset, mean, variance = (
        translation.constant(node.input(index)).astype(np.float64) for index in range(1, 5)
    )
    variance = variance + node.attributes.get("epsilon", 1e-5)
    require(scale.shape == (view.channels,), "its parameters do not match its input's channels")
    require(np.all(variance > 0), "its variance is not positive")
    gain = scale / np.sqrt(variance)
    return scale_channels(translation, node, view, gain, offset - mean * gain)


def _dense(weights: np.ndarray, groups: int) -> np.ndarray:
    outputs, inputs = len(weights) // groups, weights.shape[1]
    dense = np.zeros((len(weights), inputs * groups, *weights.shape[2:]))
    for group in range(groups):
        rows = slice(group * outputs, (group + 1) * outputs)
        dense[rows, group * inputs : (group + 1) * inputs] = weights[rows]
    return dense


def _bias(translation: Translation, node: Node, outputs: int) -> np.ndarray:
    if not node.input(2):
        return np.zeros(outputs)
    bias = translation.constant(node.input(2)).astype(np.float64).ravel()
    require(bias.size in (1, outputs), "its bias does not match its output channels")
    return np.broadcast_to(bias, (outputs,))


def _own_scale(translation: Translation, node: Node, outputs: int) -> np.ndarray | None:
    scale = translation.source.constant_scales.get(node.input(1))
    if scale is None:
        return None
    # Scales along another axis cannot be kept. Quantisation finds that out, and warns.
    return np.broadcast_to(scale if scale.size in (1, outputs) else scale.min(), (outputs,))


def _check_tiles(channels: int, kernel: tuple[int, int]) -> None:
    require(not tiles_misfit(channels, kernel), tiles_misfit(channels, kernel))
