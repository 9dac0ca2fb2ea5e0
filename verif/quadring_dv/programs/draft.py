"""A program before it has addresses, descriptor numbers and counters."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from quadring.spec.uop import QUEUE_OPCODES, Opcode, Queue


class DoesNotFit(Exception):
    """The machine is too small for this draft, so another is drawn."""


class Size(NamedTuple):
    height: int
    width: int
    groups: int
    wide: bool = False


@dataclass(eq=False)
class Ring:
    """One die's copy of a tensor, or an engine's scratch space."""

    die: int
    owner: int
    size: Size
    name: str
    slots: int = 0
    base: int = 0

    @property
    def row_words(self) -> int:
        return self.size.width << self.size.wide

    @property
    def plane_words(self) -> int:
        return self.slots * self.row_words

    @property
    def words(self) -> range:
        return range(self.base, self.base + self.size.groups * self.plane_words)


@dataclass(frozen=True, eq=False)
class View:
    """What becomes a descriptor."""

    ring: Ring
    groups: range
    zero_point: int = 0
    upsample: int = 0

    @classmethod
    def whole(cls, ring: Ring, zero_point: int = 0) -> "View":
        return cls(ring, range(ring.size.groups), zero_point)


@dataclass(frozen=True, eq=False)
class Constant:
    data: bytes


class Access(NamedTuple):
    ring: Ring
    rows: range


@dataclass(eq=False)
class Task:
    """What becomes a UOP. `views` and `constants` are by the body's field that will name them."""

    die: int
    opcode: Opcode
    queue: Queue
    rows: range = range(0)
    fields: dict[str, Any] = field(default_factory=dict)
    views: dict[str, tuple[View, ...]] = field(default_factory=dict)
    constants: dict[str, Constant] = field(default_factory=dict)
    reads: list[Access] = field(default_factory=list)
    writes: list[Access] = field(default_factory=list)
    store: Ring | None = None  # the tail's replay store
    waits: list[dict[str, int]] = field(default_factory=list)
    signal: dict[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, die: int, opcode: Opcode, rows: range = range(0), **rest: Any) -> "Task":
        (queue,) = (queue for queue, opcodes in QUEUE_OPCODES.items() if opcode in opcodes)
        return cls(die, opcode, queue, rows, **rest)

    @property
    def engine(self) -> tuple[int, Queue]:
        return self.die, self.queue


Job = list[Task]
"""The bands of one operation, which keep their order."""
