"""What the compiler asks of a kernel. Its stages know kernels only through these classes.

A `Kernel` finds its ONNX nodes and translates them. If ordinary operations can do the work, it
emits those, and is complete. A kernel with arithmetic of its own emits a `KernelOperation`, which
quantisation turns into a `KernelLayer`, which lowering turns into UOPs.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from quadring.spec.machine import LANES, groups_of

if TYPE_CHECKING:  # each stage imports this module
    from quadring.detections import Candidates
    from quadring.lower import Operation, Stored
    from quadring.onnx_import.curve import Interval
    from quadring.onnx_import.graph import FeatureMap, Parts
    from quadring.onnx_import.source import Node, SourceGraph
    from quadring.onnx_import.translation import Translation
    from quadring.onnx_import.views import View
    from quadring.quantize.graph import Coding, Segment, Tensor
    from quadring.spec.arithmetic import Integers


class Kernel(ABC):
    """Finds groups of ONNX nodes to replace. `register` offers it to the compiler.

    Attributes:
        title: What messages call it, as in "it does not fit the attention kernel".
        start: The operator at whose nodes `match` is tried.
    """

    title: ClassVar[str]
    start: ClassVar[str]

    @abstractmethod
    def match(self, source: SourceGraph, node: Node) -> Match | None:
        """The nodes around `node` that have the kernel's outline, if any do."""


@dataclass(frozen=True, eq=False)
class Match:
    """Nodes that have a kernel's outline.

    Attributes:
        title: What messages call the kernel.
        nodes: The nodes to replace, in an order that computes.
        translate: Returns the last node's view, or raises `Unsupported`.
        ends_graph: Whether only the host can read the result.
        blamed: The node that a refusal names, if not the first.
        may_run_singly: Whether to try each node by itself, if `translate` refuses.
    """

    title: str
    nodes: tuple[Node, ...]
    translate: Callable[[Translation], View]
    ends_graph: bool = False
    blamed: Node | None = None
    may_run_singly: bool = False

    @property
    def output(self) -> str:
        return self.nodes[-1].output

    def is_private(self, source: SourceGraph) -> bool:
        """Nothing else needs the values inside it."""
        inner = [name for node in self.nodes[:-1] for name in node.outputs]
        readers = {reader for name in inner for reader in source.consumers[name]}
        return readers <= set(self.nodes) and set(inner).isdisjoint(source.outputs)


class Storage(StrEnum):
    """How a kernel wants an operand to be stored. Each has one scale for all channels."""

    PLAIN = "plain"  # 8 bits
    SYMMETRIC = "symmetric"  # 8 bits, with a zero point of 0
    CUSTOM = "custom"  # as `KernelOperation.codings` says


@dataclass(frozen=True)
class Operand:
    """Channels that a kernel reads. The compiler stores them as a whole map, made for it."""

    role: str  # ends the name of that map
    parts: Parts
    storage: Storage = Storage.PLAIN
    gain: float = 1.0  # multiplies the values
    blocks: int | None = None  # pads each of so many equal runs of channels to whole words
    reach: float = np.inf  # larger magnitudes give the same result, and may saturate
    shared: bool = False  # layers that read the same channels may read this map instead

    @property
    def matrix(self) -> np.ndarray:
        """Takes the channels of `parts` to those that the kernel sees."""
        channels = sum(part.channels for part in self.parts)
        matrix = self.gain * np.eye(channels)
        if self.blocks is None:
            return matrix
        width = channels // self.blocks
        padding = (0, 0), (0, LANES * groups_of(width) - width), (0, 0)
        return np.pad(matrix.reshape(self.blocks, width, channels), padding).reshape(-1, channels)


@dataclass(frozen=True, eq=False)
class KernelOperation(ABC):
    """A kernel in the float graph."""

    node: Node  # the one that messages name
    output: FeatureMap
    absorbed: tuple[Node, ...]  # its other nodes
    inputs: tuple[Operand, ...]

    detects: ClassVar[bool] = False
    """The output is a table of boxes, scores and classes, whose rows may change places."""

    scales_each_channel: ClassVar[bool] = False
    """`quantize` can write an output whose channels have scales of their own."""

    @property
    def nodes(self) -> tuple[Node, ...]:
        return (self.node, *self.absorbed)

    @property
    def operands(self) -> Parts:
        return tuple(part for operand in self.inputs for part in operand.parts)

    @abstractmethod
    def compute(self, *inputs: np.ndarray) -> np.ndarray:
        """The output's real values. Every array is `[height, width, channels]`."""

    def gradients(self, gradient: np.ndarray, *inputs: np.ndarray) -> Sequence[np.ndarray] | None:
        """Each input's gradient, from the output's. With None, calibration guesses."""
        return None

    def candidates(self, *inputs: np.ndarray) -> Candidates | None:
        """If it `detects`: every anchor's corners and scores, before the best are chosen."""
        return None

    def codings(self, reach: Callable[[FeatureMap], float]) -> Mapping[FeatureMap, Coding]:
        """Those of the `CUSTOM` operands, and that of the output unless calibration is to choose.

        `reach` gives the largest magnitude that an operand's map is expected to hold.
        """
        return {}

    def bounds(self, tensors: Mapping[FeatureMap, Tensor]) -> Interval | None:
        """What the output can hold, for a model without calibration. None asks for calibration."""
        return None

    @abstractmethod
    def quantize(
        self, tensors: Mapping[FeatureMap, Tensor], name: str, nodes: tuple[int, ...]
    ) -> KernelLayer:
        """The kernel on these stored tensors. The layer keeps `name` and `nodes`."""


class KernelLayer(ABC):
    """A kernel in the integer graph."""

    name: str
    output: Tensor
    nodes: tuple[int, ...]  # the ONNX nodes that it absorbs, by position in the file

    @property
    @abstractmethod
    def operands(self) -> tuple[Segment, ...]: ...

    @property
    def macs(self) -> int:
        return 0

    @abstractmethod
    def run(self, values: Mapping[str, Integers]) -> Integers:
        """The output's stored values, from those of the tensors by name. The RTL must equal it."""

    @abstractmethod
    def lower(self, stored: Mapping[Tensor, Stored]) -> Sequence[Operation]:
        """What the scheduler cuts into bands and UOPs. The last operation writes the output."""

    def faults(self) -> Sequence[str]:
        """What is wrong with it, as clauses. The compiler asks after quantising."""
        return ()
