"""Layers that only move codes, as a step towards another layer."""

from dataclasses import astuple, replace

import numpy as np
from numpy.typing import NDArray

from quadring.quantize.graph import Kind, Layer, Segment, Tensor, Window
from quadring.quantize.requantize import make_requantizer

Chain = tuple[Layer, ...]  # its last layer makes the tensor of the one that it stands for


def helper_layer(
    served: Layer,
    role: str,
    kind: Kind,
    source: Segment,
    window: Window,
    size: tuple[int, int],
    weights: NDArray[np.int8] | None = None,
) -> Layer:
    """Each output keeps the coding of the channel that it comes from, so nothing is rounded."""
    channels = np.arange(source.channels)
    if kind is Kind.CONV and weights is not None:
        channels = weights.any(axis=(2, 3)).argmax(axis=1)
    tensor, channels = source.tensor, source.first + channels
    scale, zero_point = tensor.scale[channels], tensor.zero_point[channels]
    output = Tensor(f"{served.output.name}:{role}", len(channels), *size, scale, zero_point)
    unchanged = make_requantizer(len(channels), 1.0, zero_point=zero_point)
    name = f"{served.name}:{role}"
    layer = Layer(name, kind, (source,), output, unchanged, window, weights)
    return replace(layer, density=0, operator=served.operator)


def size_of(segment: Segment) -> tuple[int, int]:
    return segment.tensor.height << segment.upsample, segment.tensor.width << segment.upsample


def mixed(axis: int, own: tuple[int, int], other: tuple[int, int]) -> tuple[int, int]:
    """`own` along that axis, down (0) or across (1), and `other` along the other."""
    return (other[0], own[1]) if axis else (own[0], other[1])


def along(axis: int, window: Window) -> Window:
    """The window's part along one axis."""
    pairs = zip(astuple(window)[:4], astuple(Window())[:4], strict=True)
    kernel, stride, dilation, pad = (mixed(axis, own, plain) for own, plain in pairs)
    return Window(kernel, stride, dilation, pad)
