"""The float graph: the model in the operations that the dies have, still on real numbers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from quadring.kernels.protocol import KernelOperation
from quadring.onnx_import.curve import IDENTITY, Curve

if TYPE_CHECKING:
    from quadring.onnx_import.source import Node, Shape

BROADCAST = 12

_LEAST_DIVISOR = 1e-20  # so that a pixel of zeros stays so, without any guard


class Kind(StrEnum):
    """How a layer makes accumulators from inputs that have had their zero points taken off."""

    CONV = "conv"  # weights [out, in, kh, kw] over the segments, concatenated
    DEPTHWISE = "depthwise"  # weights [channels, 1, kh, kw]
    MAX = "max"  # ignores padding
    SUM = "sum"  # padding is 0; with a 1x1 window, a copy, an Add or a lone activation
    MEAN = "mean"  # the sum times `mean_factor` of the taps that are not padding
    PRODUCT = "product"  # two segments, element by element; only the second may broadcast
    NORM = "norm"  # each pixel's channels, normalised; then weights [channels, 1, 1, 1]


@dataclass(frozen=True)
class Norm:
    """Divides each pixel's channels by their root mean square."""

    centres: bool  # their mean is taken off first
    epsilon: float  # guards the divisor under the root
    floor: float = 0.0  # or as its least value
    offset: float = 0.0  # or beside the root

    def deviations(self, values: np.ndarray) -> np.ndarray:
        """Channels are on the last axis."""
        return values - values.mean(axis=-1, keepdims=True) if self.centres else values

    def divisor(self, mean_square: np.ndarray) -> np.ndarray:
        least = max(self.floor, _LEAST_DIVISOR)
        return np.asarray(np.maximum(np.sqrt(mean_square + self.epsilon), least) + self.offset)

    def __call__(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The normalised values, and each pixel's divisor."""
        deviations = self.deviations(values)
        divisor = self.divisor(np.square(deviations).mean(axis=-1, keepdims=True))
        return deviations / divisor, divisor


@dataclass(frozen=True)
class Window:
    """The pixels that a convolution or a pool reads. Each pair is (down, across).

    Attributes:
        kernel: The window's size, in taps.
        stride: The pixels between windows.
        dilation: The pixels between taps.
        pad: The padding above and to the left. The output's size implies the rest.
        spacing: How far apart a transposed convolution first sets the input's pixels, with zeros
            between them. It is a power of two, and goes with a stride of 1 and no residual.

    Example:
        ```python
        halving = Window(kernel=(3, 3), stride=(2, 2), pad=(1, 1))
        ```
    """

    kernel: tuple[int, int] = (1, 1)
    stride: tuple[int, int] = (1, 1)
    dilation: tuple[int, int] = (1, 1)
    pad: tuple[int, int] = (0, 0)
    spacing: int = 1


@dataclass(frozen=True)
class Grid:
    """The int8 grid of a QuantizeLinear node. That of a uint8 one has its zero point less 128."""

    scale: float
    zero_point: int

    def round(self, real: np.ndarray) -> np.ndarray:
        steps = np.clip(np.rint(real / self.scale), -128 - self.zero_point, 127 - self.zero_point)
        return steps * self.scale


@dataclass(frozen=True, eq=False)
class FeatureMap:
    """A tensor that will be stored."""

    name: str
    channels: int
    height: int
    width: int
    grid: Grid | None = None  # if the model says how to quantise it

    @property
    def size(self) -> tuple[int, int]:
        return self.height, self.width


@dataclass(frozen=True)
class Part:
    """Consecutive channels of a map, each pixel repeated `2**upsample` times both ways."""

    map: FeatureMap
    first: int
    channels: int
    upsample: int = 0

    @classmethod
    def whole(cls, feature_map: FeatureMap) -> Part:
        return cls(feature_map, 0, feature_map.channels)

    @property
    def size(self) -> tuple[int, int]:
        shift = 0 if self.upsample == BROADCAST else self.upsample
        return self.map.height << shift, self.map.width << shift

    @property
    def span(self) -> slice:
        return slice(self.first, self.first + self.channels)


Parts = tuple[Part, ...]  # concatenated along the channels


@dataclass(frozen=True, eq=False)
class FloatOperation:
    """`output = final(activation(gain * kind(inputs) + bias) + residual)`.

    `other` is the second factor of a `PRODUCT`. `final` only clamps.
    """

    node: Node  # the one that messages name
    kind: Kind
    inputs: Parts
    output: FeatureMap
    window: Window = field(default_factory=Window)
    other: Parts = ()
    residual: Parts = ()
    weights: np.ndarray | None = None
    weight_scale: np.ndarray | None = None  # one an output channel, if the model has its own
    bias: np.ndarray | None = None
    gain: float = 1.0
    activation: Curve = IDENTITY
    final: Curve = IDENTITY
    absorbed: tuple[Node, ...] = ()
    selects: bool = False  # each output is one of the values of `inputs`, or zero
    patches: bool = False  # for each output, either its input or its residual is zero
    density: float = 1.0  # the share of its multiplications that the ONNX model has
    norm: Norm | None = None  # of a `NORM`

    detects: ClassVar[bool] = False  # only a kernel's output can be a table of boxes

    @property
    def operands(self) -> Parts:
        return self.inputs + self.other + self.residual

    @property
    def nodes(self) -> tuple[Node, ...]:
        return (self.node, *self.absorbed)

    @property
    def is_pointwise(self) -> bool:
        """Each output element depends on the input element in the same place, and no other."""
        return (
            self.kind in (Kind.SUM, Kind.DEPTHWISE)
            and self.window == Window()
            and self.gain == 1.0
            and (self.inputs[0].size == self.output.size or self.inputs[0].upsample == BROADCAST)
        )

    @property
    def is_one_tap_sum(self) -> bool:
        """Each accumulator is one input value, or padding."""
        return self.kind is Kind.SUM and self.window.kernel == (1, 1) and self.gain == 1.0

    @property
    def only_copies(self) -> bool:
        """It moves every value, perhaps into a padded frame or onto a grid, and changes none."""
        unchanged = self.activation is IDENTITY and not self.residual
        return self.is_one_tap_sum and self.window.stride == (1, 1) and unchanged

    def reweighted(self, inputs: Parts, weights: np.ndarray) -> FloatOperation:
        """The same convolution spelt with other weights, which still stands for as many MACs."""
        assert self.weights is not None
        density = self.density * self.weights.size / weights.size
        return replace(self, inputs=inputs, weights=weights, density=density)


AnyOperation = FloatOperation | KernelOperation


@dataclass(frozen=True)
class Result:
    """An ONNX value that the dies hand to the host: these channels, reshaped."""

    name: str
    shape: Shape
    parts: Parts
    channels_last: bool = False
    holds: str = ""  # if it is only a map, the ONNX value that the host picks from it


@dataclass(frozen=True)
class FloatGraph:
    """Operations in an order that computes."""

    input: FeatureMap
    operations: tuple[AnyOperation, ...]
    results: tuple[Result, ...]
    moved: Mapping[FeatureMap, Parts] = field(default_factory=dict)  # the maps that were cut up

    @property
    def outputs(self) -> tuple[FeatureMap, ...]:
        return tuple(dict.fromkeys(part.map for result in self.results for part in result.parts))

    def count_readers(self) -> Counter[FeatureMap]:
        """How many operands and results name each map."""
        read = [part.map for operation in self.operations for part in operation.operands]
        return Counter(read + list(self.outputs))

    def without_dead_operations(self) -> FloatGraph:
        needed = set(self.outputs)
        for operation in reversed(self.operations):
            if operation.output in needed:
                needed.update(part.map for part in operation.operands)
        return replace(self, operations=tuple(o for o in self.operations if o.output in needed))
