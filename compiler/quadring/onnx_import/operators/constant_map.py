"""The dies hold no constant maps, so a convolution draws one: its kernel slides over a lone 1."""

from dataclasses import replace

import numpy as np

from quadring.onnx_import.dense import is_affordable, spreading_window
from quadring.onnx_import.graph import Grid, Kind, Part
from quadring.onnx_import.source import Node
from quadring.onnx_import.translation import Translation, require
from quadring.onnx_import.views import View

WHOLE_NUMBERS = Grid(1.0, 0)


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
