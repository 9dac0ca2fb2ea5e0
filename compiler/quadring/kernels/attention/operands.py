"""Follows Q, K and V back through moves and scalings, to the maps that hold them."""

import math
from collections.abc import Collection

import numpy as np

from quadring.kernels.region import Region, walk_back
from quadring.onnx_import.graph import FloatOperation, Kind
from quadring.onnx_import.operators.constant_map import draw_map
from quadring.onnx_import.source import ROUNDING_OPS, Node, Shape, SourceGraph
from quadring.onnx_import.tokens import Tokens, number_distinct, squarish
from quadring.onnx_import.translation import Translation, Unsupported, require
from quadring.onnx_import.views import View

MOVING = (
    *("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Split", "Slice", "Gather"),
    *("Expand", "Identity", "Dropout", "Cast", *ROUNDING_OPS),
)
MAX_IDENTITY = 512  # such a matrix takes 256 KiB, and the weights that draw it as much again

Rows = Tokens | np.ndarray  # computed or constant, as [problem, token, feature]


def is_link(source: SourceGraph, node: Node, operators: Collection[str]) -> bool:
    return node.op in operators and len(source.variables(node)) == 1


def read_operand(
    translation: Translation,
    name: str,
    batch: Shape,
    transposed: bool = False,
    may_scale: bool = True,
) -> tuple[Rows, float]:
    """The rows of a MatMul's operand, or its columns; and the gain that they still need."""

    def oriented(array: np.ndarray) -> np.ndarray:
        return array.swapaxes(-1, -2) if transposed else array

    source = translation.source
    if name in source.constants:
        rows = oriented(source.constants[name]).astype(np.float64)
        return np.broadcast_to(rows, (*batch, *rows.shape[-2:])).reshape(-1, *rows.shape[-2:]), 1.0
    feeding, (root,) = walk_back(source, [name], lambda node: _feeds(translation, node, may_scale))
    view = translation.sampled(root)
    places, gain = view.places(), 1.0
    if feeding:
        region, area = Region(source, feeding, [root], [name]), math.prod(view.size)
        gain = float(region.run(region.filled(1))[name].flat[0])
        require(0 < abs(gain) < np.inf, "its scale is not a positive number")
        # A whole place has too many digits for float32.
        channels, pixels = (
            np.rint(region.run({root: each})[name] / gain).astype(np.int64)
            for each in np.divmod(places, area)
        )
        places = channels * area + pixels
    if (tokens := Tokens.of(view.parts, oriented(places))) is None:
        raise Unsupported("a token must be some channels of one pixel")
    return tokens.batched(batch), gain


def _feeds(translation: Translation, node: Node, may_scale: bool) -> bool:
    """The node lies between the kernel and the maps that it reads, whose own grids are kept."""
    source, views = translation.source, translation.views
    if not _moves_or_scales(source, node, may_scale) or source.variables(node)[0] not in views:
        return False
    if node.op != "DequantizeLinear" or node.output not in views:
        return True
    rounding = source.producers.get(node.input(0))
    maker = source.producers.get(rounding.input(0)) if rounding else None
    rounds_again = maker is not None and _moves_or_scales(source, maker, may_scale)
    return rounds_again and not views[node.output].is_feature_map


def _moves_or_scales(source: SourceGraph, node: Node, may_scale: bool) -> bool:
    if may_scale and is_link(source, node, ("Mul", "Div")):
        factor = source.constants.get(node.input(1))
        if factor is None and node.op == "Mul":
            factor = source.constants[node.input(0)]
        return factor is not None and bool(np.all(factor == factor.flat[0]))
    return is_link(source, node, MOVING)


def draw_tokens(
    translation: Translation, node: Node, rows: np.ndarray, near: Tokens, in_its_pixels: bool
) -> Tokens:
    """A map of constant `[problem, token, feature]` rows. It is drawn when `near` is made."""
    problems, count, width = rows.shape
    size, pixels = squarish(count), np.tile(np.arange(count), (problems, 1))
    if in_its_pixels:
        size, pixels = near.size, near.pixels
    kinds, firsts = number_distinct(np.concatenate([rows.reshape(problems, -1), pixels], axis=1))
    planes = np.zeros((len(firsts), width, math.prod(size)))
    for plane, first in zip(planes, firsts, strict=True):
        plane[:, pixels[first]] = rows[first].T
    drawn = draw_map(translation, node, read_already(translation, near), planes.reshape(-1, *size))
    channels = kinds[:, None, None] * width + np.arange(width)
    return Tokens((drawn,), np.broadcast_to(channels, rows.shape), pixels)


def read_already(translation: Translation, tokens: Tokens) -> View:
    """What a drawing may read: the input of the tokens' convolution, whose output is not kept."""
    part = tokens.parts[0]
    for each in reversed(translation.operations):
        if each.output is part.map and isinstance(each, FloatOperation):
            part = each.inputs[0]
            if each.kind is Kind.CONV and not each.selects:
                return View.of(part)
            if not (each.is_pointwise or each.selects):
                break
    return View.of(tokens.parts[0])
