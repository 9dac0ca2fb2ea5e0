"""Elementwise operators with two operands: curves, channel scalings, residuals and products."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from quadring.onnx_import.curve import Curve, clamp_curve
from quadring.onnx_import.graph import BROADCAST, Kind, Parts
from quadring.onnx_import.operators.activations import extended
from quadring.onnx_import.source import Node
from quadring.onnx_import.translation import Translation, Unsupported, require, translates
from quadring.onnx_import.views import View

FUNCTIONS: dict[str, Callable[..., np.ndarray]] = {
    "Add": np.add,
    "Sum": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": np.divide,
    "Pow": np.power,
    "Max": np.maximum,
    "Min": np.minimum,
    "PRelu": lambda x, slope: np.where(x < 0, slope * x, x),
}


@translates(
    "Add Sum Sub Mul",
    "with a scalar, a constant for each channel, or a second feature map, "
    "which may be one pixel or one channel",
    elementwise=True,
)
@translates("Div", "within a chain on one tensor, or by a constant a channel", elementwise=True)
@translates("Max Min Pow PRelu", "within a chain on one tensor, with scalars", elementwise=True)
def binary(translation: Translation, node: Node) -> View:
    require(len(node.proto.input) == 2, "it needs exactly two operands")
    names = node.input(0), node.input(1)
    if any(name in translation.source.constants for name in names):
        return _with_constant(translation, node, names[0] in translation.source.constants)
    left, right = (translation.view(name) for name in names)
    if left.parts == right.parts and left.lines_up_with(right):
        curve = Curve(FUNCTIONS[node.op], (left.rounded_curve, right.rounded_curve))
        return replace(left, curve=curve, grid=None)
    require(node.op in ("Add", "Sum", "Sub", "Mul"), "two tensors can only add or multiply")
    if not translation.stored(names[0]).lines_up_with(translation.stored(names[1])):
        return _of_two_maps(translation, node, *map(translation.sampled, names))
    return _of_two_maps(translation, node, *map(translation.stored, names))


def _with_constant(translation: Translation, node: Node, constant_first: bool) -> View:
    name = node.input(1 if constant_first else 0)
    view = translation.view(name)
    constant = translation.constant(node.input(0 if constant_first else 1)).astype(np.float64)
    require(np.broadcast_shapes(constant.shape, view.shape) == view.shape, "it enlarges its input")
    if np.all(constant == constant.flat[0]):
        return extended(view, _scalar_curve(node.op, float(constant.flat[0]), constant_first))

    if view.order is not None:
        view = translation.sampled(name)
    require(view.order is None, "its constant varies along something other than the channels")
    planes = np.broadcast_to(constant, view.shape).reshape(view.channels, -1)
    values = planes[:, 0]
    require(np.all(planes == values[:, None]), "its constant varies from pixel to pixel")
    ones, zeros = np.ones_like(values), np.zeros_like(values)
    if node.op in ("Add", "Sum"):
        gain, offset = ones, values
    elif node.op == "Sub":
        gain, offset = (-ones, values) if constant_first else (ones, -values)
    elif node.op == "Mul":
        gain, offset = values, zeros
    elif node.op == "Div" and not constant_first and np.all(values):
        gain, offset = 1 / values, zeros
    else:
        raise Unsupported("one table serves all channels, and its constant differs between them")
    return scale_channels(translation, node, translation.stored(name), gain, offset)


def _scalar_curve(operator: str, scalar: float, scalar_first: bool) -> Curve:
    if operator in ("Max", "Min"):
        return clamp_curve(scalar, np.inf) if operator == "Max" else clamp_curve(-np.inf, scalar)
    function = FUNCTIONS[operator]
    return Curve(lambda x: function(scalar, x) if scalar_first else function(x, scalar))


def scale_channels(
    translation: Translation, node: Node, view: View, gain: np.ndarray, offset: np.ndarray
) -> View:
    """A 1x1 depthwise layer, which folds into a convolution before it."""
    require(np.isfinite([gain, offset]).all(), "its scales or offsets are not finite")
    weights = gain.reshape(-1, 1, 1, 1)
    output = translation.emit(
        node, Kind.DEPTHWISE, view.parts, weights=weights, bias=offset, density=0
    )
    return replace(view, parts=(output,))


def _of_two_maps(translation: Translation, node: Node, left: View, right: View) -> View:
    if node.op == "Sub":
        right = translation.store(node, extended(right, Curve(np.negative)))
    if left.lines_up_with(right):
        large, small = left, right.parts
    else:
        require(left.is_feature_map and right.is_feature_map, "its operands' layouts differ")
        if np.prod(left.shape) < np.prod(right.shape):
            left, right = right, left
        large, small = left, _broadcast(right, left)
    if node.op == "Mul":
        output = translation.emit(node, Kind.PRODUCT, large.parts, other=small)
    else:
        # A residual is read at its stored size, so it is the operand that is not repeated.
        repeated = any(part.upsample for part in small)
        inputs, residual = (small, large.parts) if repeated else (large.parts, small)
        output = translation.emit(node, Kind.SUM, inputs, size=large.size, residual=residual)
    return replace(large, parts=(output,))


def _broadcast(small: View, large: View) -> Parts:
    require(
        small.channels in (1, large.channels) and small.size in ((1, 1), large.size),
        f"it broadcasts {list(small.shape)} against {list(large.shape)}, and only one pixel or "
        "one channel can be repeated",
    )
    parts = small.parts * (large.channels // small.channels)
    if small.size == large.size:
        return parts
    return tuple(replace(part, upsample=BROADCAST) for part in parts)
