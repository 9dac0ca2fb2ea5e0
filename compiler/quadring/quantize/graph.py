"""The integer graph: what the dies compute, before any question of where or when."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quadring.kernels.protocol import KernelLayer
from quadring.lazy import on_first_use
from quadring.onnx_import.graph import BROADCAST, Kind, Window
from quadring.spec.arithmetic import Integers, Requantizer
from quadring.spec.normalizer import Normalizer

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

if TYPE_CHECKING:
    from quadring.kernels.attention.integer import Attention
    from quadring.kernels.tail.integer import Level, TopK
else:  # the first release had the kernels' layers here
    __getattr__ = on_first_use(
        "quadring.kernels", Attention="attention.integer", Level="tail.integer", TopK="tail.integer"
    )

Coding = tuple[ArrayLike, ArrayLike, int]  # scale, zero point, bits


@dataclass(frozen=True, eq=False)
class Tensor:
    """A stored feature map: `real = scale * (stored - zero_point)`, channel by channel.

    Zero points differ between channels only if depthwise layers and norms are the sole readers.
    Only graph outputs and the operands of kernels have 16 bits, and no other layer reads those.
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
    operator: str = ""  # of the ONNX node that it was made for
    normalizer: Normalizer | None = None  # of a `NORM`, between its weights and its requantizer

    @property
    def operands(self) -> tuple[Segment, ...]:
        return self.inputs + ((self.residual,) if self.residual else ())

    @property
    def macs(self) -> int:
        pixels = self.output.height * self.output.width
        return 0 if self.weights is None else round(self.weights.size * pixels * self.density)


AnyLayer = Layer | KernelLayer


@dataclass(frozen=True)
class IntegerGraph:
    """Layers in an order that computes. Tensor names are unique, and outputs come from layers.

    Values are held as `[height, width, channels]` arrays.
    """

    input: Tensor
    layers: tuple[AnyLayer, ...]
    outputs: tuple[Tensor, ...]
