"""Pad."""

import math
from dataclasses import replace

import numpy as np

from quadring.onnx_import.curve import Curve
from quadring.onnx_import.graph import Grid, Kind, Part, Window
from quadring.onnx_import.limits import window_misfit
from quadring.onnx_import.operators.arithmetic import HUGE
from quadring.onnx_import.operators.constant_map import draw_ones
from quadring.onnx_import.operators.mirroring import with_own_pixels
from quadring.onnx_import.source import Node, SourceGraph
from quadring.onnx_import.translation import Translation, check_size, require, translates
from quadring.onnx_import.views import View

_MODES = ("constant", "edge", "reflect")
_LARGEST_SHIFT = 256  # taking a larger value off and adding it again would cost float32 its digits
_LINEAR = (
    *("Conv", "ConvTranspose", "Gemm", "MatMul", "BatchNormalization", "Add", "Sub", "Sum"),
    *("AveragePool", "GlobalAveragePool", "ReduceMean", "ReduceSum"),
    *("Transpose", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Concat", "Resize"),
)


@translates(
    "Pad",
    "a constant around rows, columns and channels, the edge or a reflection around rows and "
    "columns, or a crop. "
    "Zeros fold into a convolution, and a negative value folds into a maximum",
    "mode pads value",
)
def pad(translation: Translation, node: Node) -> View:
    mode = node.attributes.get("mode", "constant")
    require(mode in _MODES, f"its mode is {mode}, and the dies have only {', '.join(_MODES)}")
    value = np.asarray(translation.argument(node, 2, "value", 0), float).item()
    if not any(translation.argument(node, 1, "pads")):
        return translation.view(node.input(0))
    view, layout = translation.in_either_layout(node.input(0))
    pads = np.zeros((2, 4), int)
    axes = np.take(layout, translation.argument(node, 3, "axes", range(4)))
    pads[:, axes] = np.reshape(translation.argument(node, 1, "pads"), (2, -1))
    require(not pads[:, 0].any(), "a frame is a batch of 1")

    if mode != "constant":
        translation.require_between_layers(node)
        require(pads.min() >= 0, f"it crops in {mode} mode")
        require(not pads[:, 1].any(), f"it pads channels in {mode} mode")
        view = with_own_pixels(translation, node, view, pads[:, 2:], mode == "reflect")
        return view if layout[1] == 1 else view.transposed(layout)

    grid, shifted = _grids(view, value)
    if pads.min() < 0:
        view = _cropped(translation, node, view, np.maximum(-pads, 0))
    if pads.max() <= 0:
        return view if layout[1] == 1 else view.transposed(layout)

    require(np.isfinite(value), "its value is not finite, and no maximum removes it")
    require(
        grid or abs(value) < HUGE or _keeps_dominating(translation.source, node, value),
        f"its value, {value:g}, would leave none of the 8 bits for the values that matter later",
    )
    pads = np.maximum(pads, 0)
    if not value:
        view = _with_zeros(translation, node, view, pads)
    elif grid or abs(value) < _LARGEST_SHIFT:
        # The dies pad with zeros, so the values are shifted meanwhile. Codes stay as they are.
        lowered = replace(view, curve=Curve(lambda x: x - value), grid=shifted)
        view = _with_zeros(translation, node, translation.store(node, lowered), pads)
        view = replace(view, curve=Curve(lambda x: x + value), grid=grid)
    else:
        border = _border(translation, node, view, pads, value)
        inside = _with_zeros(translation, node, view, pads)
        view = View.of(translation.emit(node, Kind.SUM, inside.parts, residual=(border,)))
    return view if layout[1] == 1 else view.transposed(layout)


def _border(
    translation: Translation, node: Node, view: View, pads: np.ndarray, value: float
) -> Part:
    """A map of `value` where the padding goes, and of zeros within."""
    _, channels, height, width = (pads.sum(axis=0) + view.shape).tolist()
    _, before, top, left = pads[0].tolist()
    weights = np.zeros((channels, 1, 1, 1))
    weights[before : before + view.channels] = -value
    return translation.emit(
        node,
        Kind.CONV,
        (draw_ones(translation, node, view, view.size),),
        size=(height, width),
        grid=Grid(abs(value) / 255, -128 if value > 0 else 127),
        role="border",
        window=Window(pad=(top, left)),
        weights=weights,
        bias=np.full(channels, value),
        density=0,
    )


def _keeps_dominating(source: SourceGraph, node: Node, value: float) -> bool:
    """Every later value is of the padding's order, so the map's own values hardly count."""
    reached = {node.output}
    for later in source.nodes:
        if not reached.isdisjoint(later.reads):
            keeps = "Max" in later.op and value > 0 and later.input(0) == node.output
            if later.op not in _LINEAR and not keeps:
                return False
            reached.update(later.outputs)
    return True


def _grids(view: View, value: float) -> tuple[Grid | None, Grid | None]:
    """If `value` is on the view's grid: that grid, and the one on which its code means zero."""
    grid, *others = {part.map.grid for part in view.parts}
    if grid is None or others or not math.isclose(grid.round(np.array(value)), value, rel_tol=1e-6):
        return None, None
    return grid, Grid(grid.scale, grid.zero_point + round(value / grid.scale))


def _cropped(translation: Translation, node: Node, view: View, cuts: np.ndarray) -> View:
    require(np.all(cuts.sum(axis=0) < view.shape), "it crops everything")
    places = view.places()[tuple(map(slice, cuts[0], view.shape - cuts[1]))]
    view = translation.sample(node, view.rearranged(places))
    require(view.is_feature_map, "it crops farther than a window reaches")
    return view


def _with_zeros(translation: Translation, node: Node, view: View, pads: np.ndarray) -> View:
    (before, top, left), (after, bottom, right) = pads[:, 1:].tolist()
    window = Window(pad=(top, left))
    require(not window_misfit(window), window_misfit(window))
    size = top + view.size[0] + bottom, left + view.size[1] + right
    if not (before or after):
        return View.of(translation.emit(node, Kind.SUM, view.parts, size=size, window=window))
    channels = before + view.channels + after
    check_size(channels, size)
    spread = translation.emit(
        node,
        Kind.CONV,
        view.parts,
        size=size,
        window=window,
        weights=np.eye(channels, view.channels, -before)[:, :, None, None],
        bias=np.zeros(channels),
        selects=True,
        density=0,
    )
    return View.of(spread)
