"""Sets a map's pixels apart, with zeros between them, by upsampling it and masking the repeats.

The dies hold no constant maps, so a few one-channel layers draw the mask. Call a map *dotted* if it
is 1 where row and column are both even, and 0 elsewhere. Any 2×2 square of it holds one dot. So
upsample it, and take the difference across and down: that is ±1 at the first of each pixel's
repeats, and 0 at the others. Its magnitude is a dotted map of twice the size.
A lone 1 starts the chain.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from quadring.onnx_import.curve import Curve
from quadring.onnx_import.graph import Kind, Part, Parts, Window
from quadring.onnx_import.operators.constant_map import WHOLE_NUMBERS, draw_ones
from quadring.onnx_import.source import Node
from quadring.onnx_import.translation import Translation
from quadring.onnx_import.views import View

_DIFFERENCE = np.array([[1.0, -1.0], [-1.0, 1.0]])


def stuff_zeros(translation: Translation, node: Node, view: View, spacing: int) -> View:
    """Pixel `(y, x)` goes to `(y, x) * spacing`, which is a power of two."""
    if spacing == 1:
        return view
    shift = spacing.bit_length() - 1
    height, width = view.size

    def draw(inputs: Parts, weights: np.ndarray, **fields: Any) -> Part:
        fields |= {"weights": weights, "bias": np.zeros(len(weights)), "density": 0}
        return translation.emit(node, Kind.CONV, inputs, grid=WHOLE_NUMBERS, role="mask", **fields)

    def enlarge(dots: Part, shift: int, size: tuple[int, int], channels: int = 1) -> Part:
        return draw(
            (replace(dots, upsample=shift),),
            np.tile(_DIFFERENCE, (channels, 1, 1, 1)),
            size=size,
            window=Window((2, 2), pad=(1, 1)),
            activation=Curve(np.abs),
        )

    plane = replace(view.parts[0], channels=1)
    dots = draw_ones(translation, node, view, (1, 1))
    for halvings in reversed(range((max(view.size) - 1).bit_length())):
        dots = enlarge(dots, 1, (-(-height >> halvings), -(-width >> halvings)))
    # Reading the map, to no effect, keeps the large mask at the map's pace, and so to few rows.
    dots = draw((dots, plane), np.array([1.0, 0.0]).reshape(1, 2, 1, 1))
    mask = enlarge(dots, shift, (height << shift, width << shift), view.channels)
    repeated = tuple(replace(part, upsample=part.upsample + shift) for part in view.parts)
    return View.of(
        translation.emit(node, Kind.PRODUCT, repeated, other=(mask,), selects=True, role="stuffed")
    )
