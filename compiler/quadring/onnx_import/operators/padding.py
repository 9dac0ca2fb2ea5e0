"""Pad, with a constant."""

import numpy as np

from quadring.onnx_import.curve import Curve
from quadring.onnx_import.graph import Kind, Window
from quadring.onnx_import.limits import window_misfit
from quadring.onnx_import.operators.activations import extended
from quadring.onnx_import.source import Node
from quadring.onnx_import.translation import Translation, check_size, require, translates
from quadring.onnx_import.views import View


@translates(
    "Pad",
    "a constant around rows, columns and channels, or a crop; zeros fold into a convolution",
    "mode pads value",
)
def pad(translation: Translation, node: Node) -> View:
    mode = node.attributes.get("mode", "constant")
    require(mode == "constant", f"its mode is {mode}, and the dies pad only with a constant")
    value = np.asarray(translation.argument(node, 2, "value", 0), float).item()
    require(np.isfinite(value), "its value is not finite")
    view, layout = translation.in_either_layout(node.input(0))
    pads = np.zeros((2, 4), int)
    axes = np.take(layout, translation.argument(node, 3, "axes", range(4)))
    pads[:, axes] = np.reshape(translation.argument(node, 1, "pads"), (2, -1))
    require(not pads[:, 0].any(), "a frame is a batch of 1")

    if pads.min() < 0:
        view = _cropped(translation, node, view, np.maximum(-pads, 0))
    if value:
        view = translation.store(node, extended(view, Curve(lambda x: x - value)))
    view = _with_zeros(translation, node, view, np.maximum(pads, 0))
    view = view if layout[1] == 1 else view.transposed(layout)
    return extended(view, Curve(lambda x: x + value)) if value else view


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
