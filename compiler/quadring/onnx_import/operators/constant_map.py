"""The dies hold no constant maps, so a convolution draws one: its kernel slides over a lone 1."""

from dataclasses import replace
from typing import Any

import numpy as np

from quadring.onnx_import.dense import is_affordable, spreading_window
from quadring.onnx_import.graph import Grid, Kind, Part, Window
from quadring.onnx_import.source import Node
from quadring.onnx_import.translation import MAX_SIDE, Translation, require
from quadring.onnx_import.views import View
from quadring.spec.uop import WINDOW

WHOLE_NUMBERS = Grid(1.0, 0)

_LONGEST_PAD = WINDOW["pad_top"].limits[1]
_LONGEST_STRIDE = WINDOW["stride_h"].limits[1]


def draw_ones(translation: Translation, node: Node, view: View, size: tuple[int, int]) -> Part:
    """One channel of ones. Every layer must read something, so it reads `view`."""
    return translation.emit(
        node,
        Kind.CONV,
        (replace(view.parts[0], channels=1),),
        size=size,
        grid=WHOLE_NUMBERS,
        role="ones",
        weights=np.zeros((1, 1, 1, 1)),
        bias=np.ones(1),
        density=0,
    )


def draw_constant(translation: Translation, node: Node, view: View, planes: np.ndarray) -> Part:
    """The map of these `[channels, height, width]` values."""
    channels, height, width = planes.shape
    window = spreading_window((height, width))
    require(
        is_affordable(channels, 1, window),
        f"its constant varies from pixel to pixel, over a map as large as {height}×{width}",
    )
    return translation.emit(
        node,
        Kind.CONV,
        (draw_ones(translation, node, view, (1, 1)),),
        size=window.kernel,
        role="constant",
        window=window,
        weights=planes[:, None, ::-1, ::-1].copy(),
        bias=np.zeros(channels),
        density=0,
    )


def draw_profile(
    translation: Translation, node: Node, view: View, axis: int, values: np.ndarray
) -> Part:
    """A map like the view's, with these values along one axis, down (0) or across (1)."""

    def pair(own: int, other: int) -> tuple[int, int]:
        return (other, own) if axis else (own, other)

    def copy(part: Part, size: tuple[int, int], **fields: Any) -> Part:
        return translation.emit(node, Kind.SUM, (part,), size=size, role="profile", **fields)

    # A kernel draws only so many pixels, so the line is made from its end, and moved along.
    line = None
    for first in reversed(range(0, len(values), _LONGEST_PAD)):
        block, size = values[first : first + _LONGEST_PAD], pair(len(values) - first, 1)
        drawn = draw_constant(translation, node, view, block.reshape(1, *pair(len(block), 1)))
        if line:
            moved = copy(line, size, window=Window(pad=pair(_LONGEST_PAD, 0)))
            drawn = copy(drawn, size, residual=(moved,))
        line = drawn
    assert line

    # Upsampling repeats pixels both ways, and a stride takes that back along the line.
    shift = min(MAX_SIDE // len(values), _LONGEST_STRIDE).bit_length() - 1
    require(shift > 0, "its weights vary along too long a side")
    breadth = view.size[1 - axis]
    while (so_far := line.size[1 - axis]) < breadth:
        step = min(shift, ((breadth - 1) // so_far).bit_length())
        size = pair(len(values), min(breadth, so_far << step))
        require(so_far << step <= MAX_SIDE, "its weights vary over too large a map")
        line = copy(replace(line, upsample=step), size, window=Window(stride=pair(1 << step, 1)))

    # Reading the view, to no effect, keeps the widest map at the view's pace, and so to few rows.
    weights = np.tile(np.array([1.0, 0.0]).reshape(1, 2, 1, 1), (view.channels, 1, 1, 1))
    inputs, bias = (line, replace(view.parts[0], channels=1)), np.zeros(view.channels)
    return translation.emit(
        node, Kind.CONV, inputs, role="profile", weights=weights, bias=bias, density=0
    )
