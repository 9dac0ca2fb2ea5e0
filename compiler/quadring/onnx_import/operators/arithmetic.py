"""Elementwise operators with two operands: curves, channel scalings, residuals and products."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from quadring.onnx_import.curve import IDENTITY, Curve, clamp_curve
from quadring.onnx_import.graph import BROADCAST, Kind, Parts
from quadring.onnx_import.operators.activations import extended
from quadring.onnx_import.operators.constant_map import draw_map
from quadring.onnx_import.source import Node
from quadring.onnx_import.tokens import filled_in
from quadring.onnx_import.translation import Translation, Unsupported, require, translates
from quadring.onnx_import.views import View

IN_A_CHAIN = "only within a chain, and with scalars"
HUGE = 1e4  # beyond any activation

_WITH_MAPS = ("Add", "Sum", "Sub", "Mul")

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
    # Truth values are 0 and 1, like any other value of a chain.
    "Greater": lambda a, b: np.float32(1) * (a > b),
    "GreaterOrEqual": lambda a, b: np.float32(1) * (a >= b),
    "Less": lambda a, b: np.float32(1) * (a < b),
    "LessOrEqual": lambda a, b: np.float32(1) * (a <= b),
}


@translates(
    "Add Sum Sub Mul",
    "with a constant, or with a second feature map, which may be one pixel or one channel. "
    "A constant that varies from pixel to pixel may cover up to 4,096 of them",
    elementwise=True,
)
@translates("Div", "within a chain, or by a constant", elementwise=True)
@translates(
    "PRelu",
    "a table if it has one slope, and two layers if it has one per channel",
    elementwise=True,
)
@translates("Max Min Pow Greater GreaterOrEqual Less LessOrEqual", IN_A_CHAIN, elementwise=True)
def binary(translation: Translation, node: Node) -> View:
    """Of more than two operands, the result so far stands in for the output."""
    first, *others = node.proto.input
    if len(others) > 1:  # their order does not matter, and two constants must not meet
        first, *others = sorted(node.proto.input, key=translation.source.constants.__contains__)
    for name in others:
        translation.views[node.output] = _of_two(translation, node, (first, name))
        first = node.output
    return translation.view(first)


@translates("Where", IN_A_CHAIN, elementwise=True)
def where(translation: Translation, node: Node) -> View:
    first = translation.view(translation.source.variables(node)[0])

    def curve(name: str) -> Curve:
        if (constant := translation.source.constants.get(name)) is not None:
            require(constant.size == 1 and constant.ndim <= len(first.shape), "it needs scalars")
            return Curve(lambda x: np.full_like(x, constant.item()))
        view = translation.view(name)
        require(view.parts == first.parts and view.lines_up_with(first), "it reads several tensors")
        return view.rounded_curve

    return replace(first, curve=Curve(np.where, tuple(map(curve, node.proto.input))), grid=None)


def _of_two(translation: Translation, node: Node, names: tuple[str, str]) -> View:
    if any(name in translation.source.constants for name in names):
        return _with_constant(translation, node, names)
    left, right = (translation.view(name) for name in names)
    if left.parts == right.parts and left.lines_up_with(right):
        curve = Curve(FUNCTIONS[node.op], (left.rounded_curve, right.rounded_curve))
        return replace(left, curve=curve, grid=None)
    require(node.op in _WITH_MAPS, "two tensors can only add or multiply")
    if not translation.stored(names[0]).lines_up_with(translation.stored(names[1])):
        return _of_two_maps(translation, node, *map(translation.sampled, names))
    return _of_two_maps(translation, node, *map(translation.stored, names))


def _with_constant(translation: Translation, node: Node, names: tuple[str, str]) -> View:
    constant_first = names[0] in translation.source.constants
    name = names[constant_first]
    view = translation.view(name)
    constant = translation.constant(names[not constant_first]).astype(np.float64)
    require(np.broadcast_shapes(constant.shape, view.shape) == view.shape, "it enlarges its input")
    if np.all(constant == constant.flat[0]):
        return extended(view, _scalar_curve(node.op, float(constant.flat[0]), constant_first))

    view = translation.sampled(name) if view.order is not None else view
    channels, values = view.places() // math.prod(view.size), np.ones(view.channels)
    values[channels] = constant
    if np.any(values[channels] != constant):
        return _with_constant_map(translation, node, name, constant, constant_first)
    ones, zeros = np.ones_like(values), np.zeros_like(values)
    if node.op in ("Add", "Sum"):
        gain, offset = ones, values
    elif node.op == "Sub":
        gain, offset = (-ones, values) if constant_first else (ones, -values)
    elif node.op == "Mul":
        gain, offset = values, zeros
    elif node.op == "Div" and not constant_first and np.all(values):
        gain, offset = 1 / values, zeros
    elif node.op == "PRelu" and not constant_first:
        return _leaking(translation, node, translation.stored(name), values)
    else:
        raise Unsupported("one table serves all channels, and its constant differs between them")
    return scale_channels(translation, node, translation.stored(name), gain, offset)


def _with_constant_map(
    translation: Translation, node: Node, name: str, constant: np.ndarray, constant_first: bool
) -> View:
    """For a constant that varies from pixel to pixel, such as a position embedding."""
    divides = node.op == "Div" and not constant_first and np.all(constant)
    require(divides or node.op in _WITH_MAPS, "its constant varies from pixel to pixel")
    require(np.abs(constant).max() < HUGE, "its constant would leave other values none of 8 bits")
    translation.require_before_much_work(node)
    view = translation.stored(name)
    if divides:
        constant = 1 / constant
    elif node.op == "Sub" and constant_first:
        view = translation.store(node, extended(view, Curve(np.negative)))
    elif node.op == "Sub":
        constant = -constant
    channels, pixels = np.divmod(view.places(), math.prod(view.size))
    rows = np.zeros((math.prod(view.size), view.channels))
    rows[pixels, channels] = constant
    require(np.all(rows[pixels, channels] == constant), "its constant differs between copies")
    planes = filled_in(rows, np.isin(np.arange(len(rows)), pixels)).T.reshape(-1, *view.size)
    if node.op in ("Mul", "Div"):
        factors = draw_map(translation, node, view, planes)
        output = translation.emit(node, Kind.PRODUCT, view.parts, other=(factors,))
    else:
        output = draw_map(translation, node, view, planes, added_to=view.parts)
    return replace(view, parts=(output,))


def _leaking(translation: Translation, node: Node, view: View, slopes: np.ndarray) -> View:
    """`x + (slope - 1) * min(x, 0)`, since one table serves all channels."""
    below = translation.emit(
        node, Kind.SUM, view.parts, activation=clamp_curve(-np.inf, 0), role="below"
    )
    leak = scale_channels(translation, node, View.of(below), slopes - 1, np.zeros_like(slopes))
    return replace(view, parts=(translation.emit(node, Kind.SUM, leak.parts, residual=view.parts),))


def _scalar_curve(operator: str, scalar: float, scalar_first: bool) -> Curve:
    if operator in ("Max", "Min"):
        return clamp_curve(scalar, np.inf) if operator == "Max" else clamp_curve(-np.inf, scalar)
    if (operator, scalar) in (("Add", 0), ("Mul", 1)):
        return IDENTITY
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
    channels, pixels = np.divmod(large.places(), math.prod(large.size))
    wanted = channels % small.channels * math.prod(small.size) + pixels % math.prod(small.size)
    require(
        small.channels in (1, large.channels)
        and small.size in ((1, 1), large.size)
        and np.broadcast_shapes(small.shape, large.shape) == large.shape
        and np.all(small.places() == wanted),
        f"it combines {list(small.shape)} with {list(large.shape)}, and the dies need two maps in "
        "one layout, of which one may be a single pixel or channel",
    )
    parts = small.parts * (large.channels // small.channels)
    if small.size == large.size:
        return parts
    return tuple(replace(part, upsample=BROADCAST) for part in parts)
