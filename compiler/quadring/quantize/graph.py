"""The integer graph: what the dies compute, before any question of where or when."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from quadring.onnx_import.graph import BROADCAST, Kind, Window
from quadring.spec.arithmetic import Integers, Requantizer

__all__ = ["BROADCAST", "IntegerGraph", "Kind", "Layer", "Segment", "Tensor", "Window"]


@dataclass(frozen=True, eq=False)
class Tensor:
    """A stored feature map: `real = scale * (stored - zero_point)`, channel by channel.

    Zero points differ between channels only if depthwise layers are the sole readers. Only graph
    outputs have 16 bits, and no layer reads those.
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

    @property
    def operands(self) -> tuple[Segment, ...]:
        return self.inputs + ((self.residual,) if self.residual else ())

    @property
    def macs(self) -> int:
        pixels = self.output.height * self.output.width
        return 0 if self.weights is None else self.weights.size * pixels


@dataclass(frozen=True)
class IntegerGraph:
    """Layers in an order that computes. Tensor names are unique, and outputs come from layers.

    Values are held as `[height, width, channels]` arrays.
    """

    input: Tensor
    layers: tuple[Layer, ...]
    outputs: tuple[Tensor, ...]
