"""Padding that repeats a map's own pixels: its edge, or its reflection.

The map grows by a row or a column at a time. For a new pixel, a max pool has only one tap that is
not padding, and that is the pixel to repeat. A mask keeps the pool's result on the new pixels only.
"""

from functools import partial

import numpy as np

from quadring.onnx_import.graph import Kind, Parts, Window
from quadring.onnx_import.limits import window_misfit
from quadring.onnx_import.operators.constant_map import WHOLE_NUMBERS, along, draw_ones
from quadring.onnx_import.source import Node
from quadring.onnx_import.translation import Translation, require
from quadring.onnx_import.views import View


def with_own_pixels(
    translation: Translation, node: Node, view: View, pads: np.ndarray, reflects: bool
) -> View:
    """`pads` is `[before or after, down or across]`."""
    require(not reflects or np.all(pads < view.size), "it reflects more than the map holds")
    parts = view.parts
    for axis in (0, 1):
        for step in range(1, pads[:, axis].max() + 1):
            before, after = (int(step <= each) for each in pads[:, axis])
            parts = _grown(
                translation, node, parts, axis, before, after, 2 * step if reflects else 1
            )
    return View.of(*parts)


def _grown(
    translation: Translation,
    node: Node,
    parts: Parts,
    axis: int,
    before: int,
    after: int,
    distance: int,
) -> Parts:
    """A new pixel repeats the one that lies `distance` further in."""
    view, pair = View.of(*parts), partial(along, axis)
    size = pair(view.size[axis] + before + after, view.size[1 - axis])
    frame = Window(pad=pair(before, 0))
    reach = Window(pair(3, 1), dilation=pair(distance, 1), pad=pair(before + distance, 0))
    require(not window_misfit(reach), f"it pads too far: {window_misfit(reach)}")
    mask = translation.emit(
        node,
        Kind.CONV,
        (draw_ones(translation, node, view, view.size),),
        size=size,
        grid=WHOLE_NUMBERS,
        role="mask",
        window=frame,
        weights=np.full((view.channels, 1, 1, 1), -1.0),
        bias=np.ones(view.channels),
        density=0,
    )
    near = translation.emit(node, Kind.MAX, parts, size=size, role="near", window=reach)
    border = translation.emit(
        node, Kind.PRODUCT, (near,), role="border", other=(mask,), selects=True
    )
    fields = {"window": frame, "residual": (border,), "patches": True}
    return (translation.emit(node, Kind.SUM, parts, size=size, grid=None, role="", **fields),)
