"""A network in the hardware's terms: words, groups and tiles instead of channels."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol

from quadring.lower.boxes import Box, hull
from quadring.quantize.graph import AnyLayer, Segment, Tensor
from quadring.spec.machine import LANES, PATCH_GROUPS, WORD_BYTES, groups_of
from quadring.spec.uop import Opcode, Queue


@dataclass(frozen=True, eq=False)
class Stored:
    """A tensor as it lies in SRAM. A `folded` one has each 2x2 square of pixels in one word.

    A folded input is `packed` if the host sends four of its pixels in each beat. It is
    `in_patches` if each square is stored with the row above it and the column to its left.
    """

    tensor: Tensor
    folded: bool = False
    packed: bool = False
    in_patches: bool = False

    @property
    def name(self) -> str:
        return self.tensor.name

    @property
    def height(self) -> int:
        return self.tensor.height >> self.folded

    @property
    def width(self) -> int:
        return self.tensor.width >> self.folded

    @property
    def wide(self) -> bool:
        return self.tensor.bits == 16

    @property
    def groups(self) -> int:
        return PATCH_GROUPS if self.in_patches else groups_of(self.tensor.channels)

    @property
    def row_words(self) -> int:
        """Words in one row of one group."""
        return self.width << self.wide

    def words(self, rows: int) -> int:
        return rows * self.groups * self.row_words


@dataclass(frozen=True)
class GroupView:
    """Consecutive groups of a stored tensor: what one descriptor describes."""

    stored: Stored
    first_group: int
    groups: int
    upsample: int = 0

    @classmethod
    def whole(cls, stored: Stored) -> "GroupView":
        return cls(stored, 0, stored.groups)

    @classmethod
    def of(cls, segment: Segment, stored: Stored) -> "GroupView":
        assert segment.first % LANES == 0
        return cls(stored, segment.first // LANES, groups_of(segment.channels), segment.upsample)

    @property
    def span(self) -> range:
        return range(self.first_group, self.first_group + self.groups)

    def cut(self, part: range) -> "GroupView":
        """`part` counts from the view's own first group."""
        return GroupView(self.stored, self.first_group + part.start, len(part), self.upsample)


class Addresses(Protocol):
    """Where the scheduler has put things on an operation's die."""

    def of_constant(self, words: bytes) -> int: ...

    def of_ring(self, stored: Stored) -> int: ...


class Cycles(NamedTuple):
    """Estimates for one band. A wrong one costs time, never a result."""

    feed: int  # for which it holds the window reader, or the whole of an exclusive engine
    output: int = 0  # for which it holds the output stage, if its sums are all there
    plan: int = 0  # from the head of its queue until it could issue
    prefetch: int = 0  # to load its table and its first parameters


@dataclass(frozen=True, eq=False)
class Operation(ABC):
    """What the scheduler needs to know of a layer or a kernel, to cut it into bands."""

    layer: AnyLayer
    opcode: Opcode
    output: Stored

    queue: ClassVar[Queue] = Queue.COMPUTE
    is_kernel: ClassVar[bool] = False
    """A kernel is a subnet of its own, and its UOPs overlap no other on their engine."""

    @property
    def name(self) -> str:
        return self.layer.name

    @property
    def macs(self) -> int:
        return self.layer.macs

    @property
    def groups_written(self) -> range:
        return range(self.output.groups)

    @property
    def inputs(self) -> tuple[Stored, ...]:
        return tuple(dict.fromkeys(stored for stored, _ in self.rows_read(range(1))))

    @property
    def constant_words(self) -> int:
        return sum(map(len, self.constants)) // WORD_BYTES

    @property
    def constants(self) -> tuple[bytes, ...]:
        """SRAM words that the host loads."""
        return ()

    @property
    def scratch(self) -> Stored | None:
        """A ring that only this operation's engine uses, as high as a band."""
        return None

    @property
    def band_limits(self) -> tuple[int, int]:
        """The fewest rows that a band should have, and the most that it may."""
        return 1, self.output.height

    @property
    def row_multiple(self) -> int:
        """Every band starts and ends on a multiple of this."""
        return 1

    @property
    @abstractmethod
    def views(self) -> dict[str, tuple[GroupView, ...]]:
        """The descriptors that its UOPs name, by the field that holds the first of each run."""

    @abstractmethod
    def rows_read(self, rows: range) -> list[tuple[Stored, range]]:
        """The stored rows that a band of output rows spans in each operand."""

    @abstractmethod
    def fields(self, rows: range, addresses: Addresses) -> dict[str, Any]:
        """The rest of a band's UOP body, but for its profile tag."""

    @abstractmethod
    def cycles(self, rows: int) -> Cycles: ...

    @cached_property
    def _groups_read(self) -> dict[Stored, range]:
        views = [view for run in self.views.values() for view in run]
        spans = {
            stored: [view.span for view in views if view.stored is stored] for stored in self.inputs
        }
        return {stored: hull(each or [range(stored.groups)]) for stored, each in spans.items()}

    def boxes_read(self, rows: range) -> list[tuple[Stored, Box]]:
        """As `rows_read`, with the groups."""
        spans = self.rows_read(rows)
        return [(stored, Box(span, self._groups_read[stored])) for stored, span in spans]

    def frame_cycles(self) -> int:
        """For a whole frame, with no time lost between bands."""
        cycles = self.cycles(self.output.height)
        return max(cycles.feed, cycles.output)


@dataclass(frozen=True)
class Network:
    """Operations in an order that computes."""

    input: Stored
    operations: tuple[Operation, ...]
    outputs: tuple[Stored, ...]
