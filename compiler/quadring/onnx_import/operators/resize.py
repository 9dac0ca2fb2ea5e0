"""Resize and Upsample."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from quadring.onnx_import.graph import BROADCAST, Kind
from quadring.onnx_import.operators.interpolation import interpolate, linear_matrix
from quadring.onnx_import.source import Node
from quadring.onnx_import.translation import Translation, require, translates
from quadring.onnx_import.views import View

_ROUNDINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "floor": np.floor,
    "ceil": np.ceil,
    "round_prefer_floor": lambda x: np.ceil(x - 0.5),
    "round_prefer_ceil": lambda x: np.floor(x + 0.5),
}


class _Axis(NamedTuple):
    length: int
    outputs: int
    scale: float
    legacy: bool  # before opset 11


# Neither mode has a use for the attributes of cubic mode and of cropping. At an edge, linear mode
# gives the edge's own pixel with or without `exclude_outside`.
@translates(
    "Resize Upsample",
    "in nearest mode, a view if it repeats pixels by the same power of two both ways, and a "
    "layer if it picks a regular grid or the map is small. In linear mode, it must enlarge by "
    "powers of two, reduce by whole numbers, or change each side by a pixel or two. A map of one "
    "pixel takes any mode and size",
    "mode scales axes coordinate_transformation_mode nearest_mode keep_aspect_ratio_policy "
    "antialias cubic_coeff_a exclude_outside extrapolation_value",
)
def resize(translation: Translation, node: Node) -> View:
    mode = node.attributes.get("mode", "nearest")
    view, layout = translation.in_either_layout(node.input(0))
    require(node.output in translation.source.shapes, "its output's shape is not fixed")
    planar = np.argsort(layout)
    shape = tuple(np.take(translation.source.shapes[node.output], planar).tolist())
    require(shape[:2] == view.shape[:2] and min(shape) > 0, "it must resize only rows and columns")
    legacy = node.op == "Upsample" or translation.source.opsets[""] < 11
    scales = _scales(translation, node, legacy)[planar]
    axes = [_Axis(view.shape[at], shape[at], scales[at], legacy) for at in (2, 3)]
    crops = node.attributes.get("coordinate_transformation_mode") == "tf_crop_and_resize"
    doubles = shape[2] == shape[3] and shape[2].bit_count() == 1 and mode == "nearest"
    if view.size == (1, 1) and not (crops or doubles):
        repeated = tuple(replace(part, upsample=BROADCAST) for part in view.parts)
        view = View.of(translation.emit(node, Kind.SUM, repeated, size=(shape[2], shape[3])))
    elif mode == "nearest":
        view = _nearest(translation, node, view, axes)
    else:
        require(mode == "linear", f"its mode is {mode}, and the dies have only nearest and linear")
        translation.require_between_layers(node)
        view = interpolate(translation, node, view, [_linear(node, axis) for axis in axes])
    return view if layout[1] == 1 else view.transposed(layout)


def _nearest(translation: Translation, node: Node, view: View, axes: Sequence[_Axis]) -> View:
    rows, columns = (_nearest_pixels(node, axis) for axis in axes)
    shift = max(0, (len(columns) // view.size[1]).bit_length() - 1)
    even = (len(rows), len(columns)) == (view.size[0] << shift, view.size[1] << shift)
    evenly = all(np.array_equal(at, np.arange(len(at)) >> shift) for at in (rows, columns))
    if even and evenly:
        return View.of(*(replace(part, upsample=part.upsample + shift) for part in view.parts))
    view = translation.gather(node, view.rearranged(view.places()[:, :, rows[:, None], columns]))
    require(
        view.is_feature_map,
        "its coordinate_transformation_mode and nearest_mode do not repeat pixels evenly"
        if even
        else "it must enlarge rows and columns by the same power of two",
    )
    return view


def _linear(node: Node, axis: _Axis) -> np.ndarray:
    shrinks = axis.outputs < axis.length
    require(not (shrinks and node.attributes.get("antialias")), "it filters against aliasing")
    require(
        math.isclose(axis.scale * axis.length, axis.outputs, rel_tol=1e-6),
        "its scale does not give a whole number of pixels",
    )
    exact = axis._replace(scale=axis.outputs / axis.length)
    return linear_matrix(_coordinates(node, exact, np.float64), axis.length)


def _scales(translation: Translation, node: Node, legacy: bool) -> np.ndarray:
    """One for each axis of the node's input."""
    before, after = (translation.source.shapes[name] for name in (node.input(0), node.output))
    scales, axes = np.divide(after, before), list(node.attributes.get("axes", range(4)))
    policy = node.attributes.get("keep_aspect_ratio_policy", "stretch")
    if given := translation.argument(node, 1 if legacy else 2, "scales"):
        scales[axes] = given
    elif policy != "stretch":
        asked = np.divide(translation.argument(node, 3, "sizes"), np.take(before, axes))
        scales[axes] = asked.min() if policy == "not_larger" else asked.max()
    return scales


def _coordinates(node: Node, axis: _Axis, kind: type[np.floating]) -> np.ndarray:
    """Where each output pixel lies among the input's, worked out in that precision."""
    length, outputs, scale, legacy = axis
    mode = node.attributes.get("coordinate_transformation_mode", "half_pixel")
    at, ratio = np.arange(outputs, dtype=kind), kind(scale)
    centred = (at + 0.5) / ratio - 0.5
    coordinates = {
        "asymmetric": at / ratio,
        "half_pixel": centred,
        "half_pixel_symmetric": centred + length / 2 * (1 - outputs / (ratio * length)),
        "pytorch_half_pixel": centred * (outputs > 1),
        "tf_half_pixel_for_nn": (at + 0.5) / ratio,
        "align_corners": at * (length - 1) / max(outputs - 1, 1),
    }
    require(mode in coordinates, f"its coordinate_transformation_mode is {mode}")
    return coordinates["asymmetric" if legacy else mode]


def _nearest_pixels(node: Node, axis: _Axis) -> np.ndarray:
    """The input pixel that each output pixel copies."""
    length, outputs, scale, legacy = axis
    rounding = node.attributes.get("nearest_mode", "round_prefer_floor")
    if legacy:
        require(scale >= 1, "before opset 11, runtimes differ on which pixels a reduction keeps")
        rounding = "floor"
    require(rounding in _ROUNDINGS, f"its nearest_mode is {rounding}")

    def picked(kind: type[np.floating]) -> np.ndarray:
        rounded = _ROUNDINGS[rounding](_coordinates(node, axis, kind))
        return np.clip(rounded, 0, length - 1).astype(int)

    pixels = picked(np.float64)
    # Runtimes work in either precision, and may copy an axis that keeps its length.
    settled = np.array_equal(pixels, picked(np.float32))
    settled &= outputs != length or np.array_equal(pixels, np.arange(length))
    require(settled, "runtimes differ on which pixels it copies; resize by a power of two")
    return pixels
