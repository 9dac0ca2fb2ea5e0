"""The dies hold no constant maps, so a convolution draws one: its kernel slides over a lone 1."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from quadring.onnx_import.curve import clamp_curve
from quadring.onnx_import.dense import is_affordable, spreading_window
from quadring.onnx_import.graph import Grid, Kind, Part, Parts, Window
from quadring.onnx_import.limits import LONGEST_PAD, LONGEST_STRIDE, MAX_SIDE
from quadring.onnx_import.source import Node
from quadring.onnx_import.translation import Translation, require
from quadring.onnx_import.views import View
from quadring.spec.machine import LANES

WHOLE_NUMBERS = Grid(1.0, 0)

MAX_DRAWN_PIXELS = 4096  # the cycles grow with their square
_LONGEST_STEP = 128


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


def draw_constant(
    translation: Translation, node: Node, view: View, planes: np.ndarray, grid: Grid | None = None
) -> Part:
    """The small map of these `[channels, height, width]` values, with a tile for each pixel."""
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
        grid=grid,
        role="constant",
        window=window,
        weights=planes[:, None, ::-1, ::-1].copy(),
        bias=np.zeros(channels),
        density=0,
    )


def draw_map(
    translation: Translation, node: Node, view: View, planes: np.ndarray, added_to: Parts = ()
) -> Part:
    """As `draw_constant`, with a tile for about 16 pixels. It may add the values to other parts.

    The longer side is cut into runs. Each has a channel with a lone 1, and so its own weights.
    """
    channels, height, width = planes.shape
    axis, length, breadth = int(width > height), max(height, width), min(height, width)
    step = min(1 << ((length - 1) // LANES).bit_length(), _LONGEST_STEP)
    runs = -(-length // step)
    require(
        height * width <= MAX_DRAWN_PIXELS and runs * step <= MAX_SIDE,
        f"its constant varies from pixel to pixel, over a map as large as {height}×{width}",
    )
    if added_to and added_to[0].map in translation.drawn and len(added_to) == 1:
        earlier, base = translation.drawn[added_to[0].map]
        if added_to[0] == Part.whole(added_to[0].map):  # two constants need only one layer
            view, planes, added_to = View.of(*base), planes + earlier, base

    lines = planes.swapaxes(1, 2) if axis else planes
    lines = np.pad(lines, ((0, 0), (0, runs * step - length), (0, 0)))
    kernels = lines.reshape(channels, runs, step, breadth)[:, :, ::-1, ::-1]
    drawn = translation.emit(
        node,
        Kind.CONV,
        (_draw_marks(translation, node, view, axis, runs, step),),
        size=(height, width),
        role="" if added_to else "constant",
        window=Window(along(axis, step, breadth), pad=along(axis, 0, breadth - 1)),
        weights=(kernels.swapaxes(2, 3) if axis else kernels).copy(),
        bias=np.zeros(channels),
        residual=added_to,
        density=0,
    )
    if added_to:
        translation.drawn[drawn.map] = planes, added_to
    return drawn


def _draw_marks(
    translation: Translation, node: Node, view: View, axis: int, runs: int, step: int
) -> Part:
    """A line in which channel `n` has a 1 at the end of the `n`-th run of `step` pixels."""
    diagonal = np.eye(runs).reshape(runs, *along(axis, runs, 1))
    marks = draw_constant(translation, node, view, diagonal, WHOLE_NUMBERS)
    if step == 1:
        return marks
    window = Window(along(axis, 2, 1))
    return translation.emit(
        node,
        Kind.DEPTHWISE,
        (replace(marks, upsample=step.bit_length() - 1),),
        size=along(axis, runs * step, 1),
        grid=WHOLE_NUMBERS,
        role="marks",
        window=window,
        weights=np.tile(np.reshape([1.0, -1.0], window.kernel), (runs, 1, 1, 1)),
        bias=np.zeros(runs),
        activation=clamp_curve(0, np.inf),
        density=0,
    )


def along(axis: int, own: int, other: int) -> tuple[int, int]:
    """A pair with `own` for that axis, down (0) or across (1), and `other` for the other."""
    return (other, own) if axis else (own, other)


def draw_profile(
    translation: Translation, node: Node, view: View, axis: int, values: np.ndarray
) -> Part:
    """A map like the view's, with these values along one axis, down (0) or across (1)."""

    pair = partial(along, axis)

    def copy(part: Part, size: tuple[int, int], **fields: Any) -> Part:
        return translation.emit(node, Kind.SUM, (part,), size=size, role="profile", **fields)

    # A kernel draws only so many pixels, so the line is made from its end, and moved along.
    line = None
    for first in reversed(range(0, len(values), LONGEST_PAD)):
        block, size = values[first : first + LONGEST_PAD], pair(len(values) - first, 1)
        drawn = draw_constant(translation, node, view, block.reshape(1, *pair(len(block), 1)))
        if line:
            moved = copy(line, size, window=Window(pad=pair(LONGEST_PAD, 0)))
            drawn = copy(drawn, size, residual=(moved,))
        line = drawn
    assert line

    # Upsampling repeats pixels both ways, and a stride takes that back along the line.
    shift = min(MAX_SIDE // len(values), LONGEST_STRIDE).bit_length() - 1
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
