"""Transposed convolutions whose sides are not multiples of their spacing.

The dies give every phase as many pixels, so such a layer cannot run as it is.
"""

from dataclasses import replace

import numpy as np

from quadring.lower.rewrites.helpers import Chain, helper_layer, size_of
from quadring.quantize.graph import Kind, Layer, Segment, Window


def in_whole_phases(layer: Layer) -> Chain:
    output, spacing = layer.output, layer.window.spacing
    height, width = (side + -side % spacing for side in (output.height, output.width))
    if (height, width) == (output.height, output.width):
        return (layer,)
    if output.bits != 8:  # no layer could read it to crop it
        return _over_zeros(layer)
    larger = replace(output, name=f"{output.name}:uncropped", height=height, width=width)
    density = layer.density * output.height * output.width / (height * width)
    crop = _copy(layer, "crop", Segment.whole(larger), Window(), (output.height, output.width))
    return replace(layer, output=larger, density=density), replace(crop, output=output)


def _over_zeros(layer: Layer) -> Chain:
    """Stores each input with the zeros between its pixels, for an ordinary convolution to read."""
    spacing, helpers, inputs = layer.window.spacing, dict[Segment, Layer](), []
    for segment in layer.inputs:
        source = replace(Segment.whole(segment.tensor), upsample=segment.upsample)
        if source not in helpers:
            height, width = (side * spacing for side in size_of(source))
            role = f"spaced{len(helpers)}"
            helpers[source] = _copy(layer, role, source, Window(spacing=spacing), (height, width))
        inputs.append(Segment(helpers[source].output, segment.first, segment.channels))
    window = replace(layer.window, spacing=1)
    return *helpers.values(), replace(layer, inputs=tuple(inputs), window=window)


def _copy(
    served: Layer, role: str, source: Segment, window: Window, size: tuple[int, int]
) -> Layer:
    """Depthwise, since its channels may each have a zero point."""
    ones = np.ones((source.channels, 1, 1, 1), np.int8)
    return helper_layer(served, role, Kind.DEPTHWISE, source, window, size, ones)
