"""Operators with weights."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from quadring.onnx_import.dense import is_affordable
from quadring.onnx_import.graph import Kind, Window
from quadring.onnx_import.limits import fits_phases, tiles_misfit, window_misfit
from quadring.onnx_import.operators.arithmetic import scale_channels
from quadring.onnx_import.operators.constant_map import draw_constant
from quadring.onnx_import.operators.in_kernels import computed_product
from quadring.onnx_import.operators.odd_spacing import OddSpacing
from quadring.onnx_import.operators.window import (
    WINDOW_ATTRIBUTES,
    make_window,
    read_axes,
    read_transposed_axes,
)
from quadring.onnx_import.operators.zero_stuffing import stuff_zeros
from quadring.onnx_import.optimize.groups import slice_groups
from quadring.onnx_import.source import Node, Shape, broadcasts_to
from quadring.onnx_import.tokens import number_distinct
from quadring.onnx_import.translation import Translation, check_size, require, translates
from quadring.onnx_import.views import View


@translates(
    "Conv",
    "one- or two-dimensional, with constant weights. "
    "Groups other than depthwise share up to 8 layers",
    f"group {WINDOW_ATTRIBUTES}",
)
def convolution(translation: Translation, node: Node) -> View:
    weights = translation.constant(node.input(1)).astype(np.float64)
    require(weights.ndim == 4, "only one- and two-dimensional convolution is supported")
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
    "a small convolution for each phase of the output, if both strides are one small power of two. "
    "Otherwise it is a slow convolution over the input with zeros between its pixels",
    f"group output_padding output_shape {WINDOW_ATTRIBUTES}",
)
def transposed_convolution(translation: Translation, node: Node) -> View:
    weights = translation.constant(node.input(1)).astype(np.float64)
    require(weights.ndim == 4, "only one- and two-dimensional convolution is supported")
    view = translation.feature_map(node.input(0))
    inputs, outputs, height, width = weights.shape
    groups = node.attributes.get("group", 1)
    require(
        inputs == view.channels and inputs % groups == 0,
        f"its weights are for {inputs} channels, and its input has {view.channels}",
    )
    kernel = tuple(node.attributes.get("kernel_shape", (height, width)))
    require(kernel == (height, width), "its kernel_shape is not that of its weights")
    strides = node.attributes.get("strides", (1, 1))
    require(min(strides) > 0, "its window is malformed")
    spacing, is_odd = max(strides), any(stride.bit_count() > 1 for stride in strides)
    odd = OddSpacing.plan(view.size, strides) if is_odd else None
    spacings = odd.spacings if odd else (spacing, spacing)
    down, across = read_transposed_axes(node, view.size, (height, width), spacings)
    window, size = make_window(down, across), (down.outputs, across.outputs)

    by_group = weights.reshape(groups, -1, outputs, height, width)[..., ::-1, ::-1]
    mirrored = by_group.swapaxes(1, 2).reshape(groups * outputs, -1, height, width)
    density = math.prod(view.size) / math.prod(size)
    whole = size[0] + -size[0] % spacing, size[1] + -size[1] % spacing
    check_size(view.channels, (max(down.length, whole[0]), max(across.length, whole[1])))
    # Lowering stores the inputs with their zeros if the output's sides leave it no other way.
    maps = [] if whole == size else [view.channels, *(part.map.channels for part in view.parts)]
    if odd:
        view = odd.stuff_zeros(translation, node, view)
    elif down.stride == across.stride and fits_phases(max([len(mirrored), *maps]), spacing):
        window = replace(window, spacing=spacing)
    else:
        view = stuff_zeros(translation, node, view, spacing)
    return _convolve(translation, node, view, mirrored, window, size, density)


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
    scale, bias = _own_scale(translation, node.input(1), outputs), _bias(translation, node, outputs)
    emit = partial(translation.emit, node, size=size, window=window)
    if 1 < groups == view.channels == outputs:
        output = emit(
            Kind.DEPTHWISE,
            view.parts,
            weights=weights,
            weight_scale=scale,
            bias=bias,
            density=density,
        )
        return View.of(output)
    slices = slice_groups(view.parts, weights, math.prod(size))
    made = []
    for index, (inputs, rows, count) in enumerate(slices):
        _check_tiles(count * weights.shape[1], window.kernel)
        output = emit(
            Kind.CONV,
            inputs,
            role=f"groups{index}" if len(slices) > 1 else "",
            weights=_dense(weights[rows], count),
            weight_scale=None if scale is None else scale[rows],
            bias=bias[rows],
            density=density / count,
        )
        made.append(output)
    return View.of(*made)


@translates(
    "Gemm MatMul",
    "a convolution, if constant weights multiply a flattened map, each pixel's channels, or any "
    "rows of a small map. Two computed tensors run on the attention kernel",
    "alpha beta transA transB",
)
def fully_connected(translation: Translation, node: Node) -> View:
    constants = translation.source.constants
    weights_first = node.input(0) in constants
    data, weights = node.input(int(weights_first)), node.input(int(not weights_first))
    if weights not in constants:
        return computed_product(translation, node)
    view, matrix = translation.sampled(data), constants[weights].astype(np.float64)
    require(math.prod(matrix.shape[:-2]) == 1, "its weights are not a matrix")
    require(node.output in translation.source.shapes, "its output's shape is not fixed")
    shape = translation.source.shapes[node.output]

    # W X is the transpose of X' W'. Either way, a row of `matrix` and of `rows` is one sum.
    swaps = node.attributes.get("transA"), not node.attributes.get("transB")
    rows = _swapped(view.places(), swaps[weights_first])
    matrix = _swapped(matrix, swaps[not weights_first])
    require(matrix.shape[-1:] == rows.shape[-1:], "its weights do not match its input")
    matrix = matrix.reshape(-1, rows.shape[-1])
    leading, rows = rows.shape[:-1], rows.reshape(-1, rows.shape[-1])
    alpha = node.attributes.get("alpha", 1.0)
    kernels, size, order = _as_convolution(view, rows, alpha * matrix)

    order = _swapped(order.reshape(*leading, len(matrix)), weights_first).reshape(shape)
    offsets = _offsets(translation, node, order, (len(kernels), *size))
    by_channel = np.all(offsets == offsets[:, :1, :1])
    scale = _own_scale(translation, weights, len(matrix))
    copies = len(kernels) // len(matrix)
    output = translation.emit(
        node,
        Kind.CONV,
        view.parts,
        size=size,
        window=Window((kernels.shape[2], kernels.shape[3])),
        weights=kernels,
        weight_scale=None if scale is None else np.tile(scale, copies) * abs(alpha),
        bias=offsets[:, 0, 0] if by_channel else np.zeros(len(kernels)),
        residual=() if by_channel else (draw_constant(translation, node, view, offsets),),
        density=len(rows) * matrix.size / (kernels.size * math.prod(size)),
    )
    return View.of(output).rearranged(order)


def _as_convolution(
    view: View, rows: np.ndarray, matrix: np.ndarray
) -> tuple[np.ndarray, tuple[int, int], np.ndarray]:
    """Its weights, its output's size, and the place there of each row's each sum."""
    outputs, pixels = len(matrix), math.prod(view.size)
    channels, places = np.divmod(rows, pixels)
    kinds, firsts = number_distinct(channels)  # such as heads, each with outputs of its own
    is_small = len(firsts) == 1 or is_affordable(len(firsts) * outputs, view.channels, Window())
    if len(rows) > 1 and is_small and np.all(places == places[:, :1]):
        kernel, size, rows = (1, 1), view.size, channels[firsts]
        order = places[:, :1] + (kinds[:, None] * outputs + np.arange(outputs)) * pixels
    else:  # the kernel is the whole map, and each row has output channels of its own
        kernel, size = view.size, (1, 1)
        require(
            len(rows) == 1 or is_affordable(len(rows) * outputs, view.channels, Window(kernel)),
            "its input is neither one row nor a row of channels for each pixel, nor small",
        )
        order = np.arange(len(rows) * outputs)
    require(not window_misfit(Window(kernel)), window_misfit(Window(kernel)))
    _check_tiles(view.channels, kernel)

    # Each column goes to the channel and pixel that it multiplies, however they were flattened.
    columns = np.zeros((len(rows), view.channels * math.prod(kernel), outputs))
    np.add.at(columns, (np.arange(len(rows))[:, None], rows), matrix.T)
    return columns.swapaxes(1, 2).reshape(-1, view.channels, *kernel), size, order


def _swapped(array: np.ndarray, swap: object) -> np.ndarray:
    return array.swapaxes(-1, -2) if swap and array.ndim > 1 else array


def _offsets(translation: Translation, node: Node, order: np.ndarray, block: Shape) -> np.ndarray:
    """A Gemm's `beta * C`, at each channel and pixel of the output's map."""
    beta = node.attributes.get("beta", 1.0)
    if not (node.input(2) and beta):
        return np.zeros(block)
    given = beta * translation.constant(node.input(2)).astype(np.float64)
    require(broadcasts_to(given.shape, order.shape), "its bias does not match its output")
    offsets = np.zeros(math.prod(block))
    offsets[order] = given
    require(np.all(offsets[order] == given), "its bias differs between copies of one row")
    planes, (_, pixels) = offsets.reshape(block[0], -1), np.divmod(order, math.prod(block[1:]))
    unread = np.setdiff1d(np.arange(planes.shape[1]), pixels)
    planes[:, unread] = planes[:, pixels.flat[0], None]
    return planes.reshape(block)


@translates(
    "BatchNormalization",
    "folded into the convolution before it, or else a 1×1 depthwise layer",
    "epsilon momentum spatial training_mode",  # momentum matters only in training
)
def batch_normalization(translation: Translation, node: Node) -> View:
    require(not node.attributes.get("training_mode"), "it is in training mode")
    require(node.attributes.get("spatial", 1), "it normalises each pixel apart")
    view = translation.sampled(node.input(0))
    if (channels := _channels_along(view, 1)) is None:
        view = translation.feature_map(node.input(0))
        channels = np.arange(view.channels)
    scale, offset, mean, variance = (
        translation.constant(node.input(index)).astype(np.float64) for index in range(1, 5)
    )
    variance = variance + node.attributes.get("epsilon", 1e-5)
    require(scale.shape == channels.shape, "its parameters do not match its input's channels")
    require(np.all(variance > 0), "its variance is not positive")
    gain, bias = np.ones(view.channels), np.zeros(view.channels)
    gain[channels] = scale / np.sqrt(variance)
    bias[channels] = offset - mean * gain[channels]
    return scale_channels(translation, node, view, gain, bias)


def _channels_along(view: View, axis: int) -> np.ndarray | None:
    """The channel of each step along the axis, if each is one of its own."""
    channels = np.moveaxis(view.places() // math.prod(view.size), axis, -1)
    first = channels.reshape(-1, channels.shape[-1])[0]
    return first if np.all(channels == first) and len(set(first)) == len(first) else None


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


def _own_scale(translation: Translation, weights: str, outputs: int) -> np.ndarray | None:
    scale = translation.source.constant_scales.get(weights)
    if scale is None:
        return None
    # Scales along another axis cannot be kept. Quantisation finds that out, and warns.
    return np.broadcast_to(scale if scale.size in (1, outputs) else scale.min(), (outputs,))


def _check_tiles(channels: int, kernel: tuple[int, int]) -> None:
    require(not tiles_misfit(channels, kernel), tiles_misfit(channels, kernel))
