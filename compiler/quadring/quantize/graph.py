"""The integer graph: what the dies compute, before any question of where or when."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from quadring.onnx_import.graph import BROADCAST, Kind, Window
from quadring.spec.arithmetic import Integers, Requantizer

__all__ = [
    "BROADCAST",
    "AnyLayer",
    "Attention",
    "IntegerGraph",
    "Kind",
    "Layer",
    "Level",
    "Segment",
    "Tensor",
    "TopK",
    "Window",
]


@dataclass(frozen=True, eq=False)
class Tensor:
    """A stored feature map: `real = scale * (stored - zero_point)`, channel by channel.

    Zero points differ between channels only if depthwise layers are the sole readers. Only graph
    outputs and the inputs of `TopK` have 16 bits, and no other layer reads those.
    """

    name: str
    channels: int
    height: int
    width: int
    scale: NDArray[np.float64]
    zero_point: Integers
    bits: int = 8


@dataclass(frozen=True)
class Segment:
    """Consecutive channels of a tensor, each pixel repeated `2**upsample` times both ways.

    `upsample == BROADCAST` repeats a 1x1 tensor to any size.
    """

    tensor: Tensor
    first: int
    channels: int
    upsample: int = 0

    @classmethod
    def whole(cls, tensor: Tensor) -> "Segment":
        return cls(tensor, 0, tensor.channels)


@dataclass(frozen=True, eq=False)
class Layer:
    """One pass through the compute engine: `output = requantizer(accumulators, residual)`.

    `CONV` reads any segments that touch at most `MAX_SEGMENTS` (tensor, upsample) pairs. Every
    other input, and the residual, starts on a multiple of 16 channels. A residual is not upsampled.
    """

    name: str
    kind: Kind
    inputs: tuple[Segment, ...]
    output: Tensor
    requantizer: Requantizer
    window: Window = field(default_factory=Window)
    weights: NDArray[np.int8] | None = None
    residual: Segment | None = None
    nodes: tuple[int, ...] = ()  # the ONNX nodes that it absorbs, by position in the file
    density: float = 1.0  # the share of its multiplications that the ONNX model has

    @property
    def operands(self) -> tuple[Segment, ...]:
        return self.inputs + ((self.residual,) if self.residual else ())

    @property
    def macs(self) -> int:
        pixels = self.output.height * self.output.width
        return 0 if self.weights is None else round(self.weights.size * pixels * self.density)


@dataclass(frozen=True, eq=False)
class Attention:
    """`softmax(Q K') V` over the pixels of a map, with the heads side by side in the channels.

    Each segment starts on a multiple of 16 channels, and a head's share of it is a multiple of 16.
    None is upsampled, and the key and the value have zero points of 0. `exponent` has one channel:
    it takes a logit less its query's largest to a weight of 0 to 255, stored less 128, and must
    take 0 to 255. `requantizer` gets the weighted mean of the values, from `weighted_mean`.
    """

    name: str
    query: Segment
    key: Segment
    value: Segment
    heads: int
    exponent: Requantizer
    output: Tensor
    requantizer: Requantizer
    nodes: tuple[int, ...] = ()

    @property
    def operands(self) -> tuple[Segment, ...]:
        return self.query, self.key, self.value

    @property
    def macs(self) -> int:
        tokens = self.output.height * self.output.width
        return tokens * tokens * (self.key.channels + self.value.channels)


@dataclass(frozen=True)
class Level:
    """One resolution of a detector's head. Both tensors have 16 bits and zero points of 0.

    `boxes` holds the distances from a pixel's anchor to the left, top, right and bottom edges.
    The anchor of pixel `(y, x)` is at `origin + step * (y, x)`, in the same units.
    """

    boxes: Tensor
    classes: Tensor
    origin: int
    step: int


@dataclass(frozen=True, eq=False)
class TopK:
    """The end-to-end tail: the `keep` best anchors, then the best (anchor, class) pairs of those.

    All levels share one scale for boxes and one for class logits. `output` has 16 bits, a row for
    each pair, a width of 1 and six channels: left, top, right, bottom, score and class. The score
    is the logit looked up in the 257 knots of `table`.
    """

    name: str
    levels: tuple[Level, ...]
    keep: int
    table: Integers
    output: Tensor
    nodes: tuple[int, ...] = ()

    @property
    def operands(self) -> tuple[Segment, ...]:
        return tuple(Segment.whole(t) for each in self.levels for t in (each.boxes, each.classes))

    @property
    def macs(self) -> int:
        return 0


AnyLayer = Layer | Attention | TopK


@dataclass(frozen=True)
class IntegerGraph:
    """Layers in an order that computes. Tensor names are unique, and outputs come from layers.

    Values are held as `[height, width, channels]` arrays.
    """

    input: Tensor
    layers: tuple[AnyLayer, ...]
    outputs: tuple[Tensor, ...]
