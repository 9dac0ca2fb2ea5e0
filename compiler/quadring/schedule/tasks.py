"""The scheduler's graph: tasks, which become UOPs, and the rings that they read and write.

One frame's tasks are kept in a single list, the *frame order*. Every queue runs its tasks in that
order, and a task waits only for earlier tasks or earlier frames, so the dies cannot deadlock.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from quadring.lower import Operation, Stored
from quadring.lower.boxes import Box
from quadring.quantize.graph import Tensor
from quadring.spec.external import ExternalPort
from quadring.spec.machine import LANES, WORD_BYTES
from quadring.spec.uop import EXTERNAL_QUEUES, Queue

Engine = tuple[int, Queue]
# In place of a die's number, for what lies in external memory.
OUTSIDE = -1


@dataclass(frozen=True, eq=False)
class StreamedConstants(Stored):
    """An operation's weights, parameters and table, as a tensor of one row that one fetch moves."""

    parts: tuple[bytes, ...] = ()

    @classmethod
    def of(cls, operation: Operation) -> StreamedConstants:
        coding = np.ones(LANES), np.zeros(LANES, np.int64)
        tensor = Tensor(f"{operation.name}:constants", LANES, 1, operation.constant_words, *coding)
        return cls(tensor, parts=operation.constants)

    def offset(self, part: bytes) -> int:
        return sum(map(len, self.parts[: self.parts.index(part)])) // WORD_BYTES


class Access(NamedTuple):
    task: Task
    box: Box

    @property
    def rows(self) -> range:
        return self.box.rows


@dataclass(eq=False)
class Ring:
    """A die's buffer for a tensor, of `rows` slots. `writes` and `reads` are in frame order."""

    stored: Stored
    die: int
    rows: int = 0
    writes: list[Access] = field(default_factory=list)
    reads: list[Access] = field(default_factory=list)
    is_staging: bool = False  # it only takes one layer's bands from or to external memory

    @cached_property
    def box(self) -> Box:
        """The part of the tensor that passes through it."""
        return Box.around(access.box for access in self.writes + self.reads)

    @property
    def words(self) -> int:
        return self.rows * len(self.box.groups) * self.stored.row_words

    @property
    def plane_words(self) -> int:
        return self.rows * self.stored.row_words

    def offset(self, row: int, group: int) -> int:
        """Where a row of a group lies in frame 0."""
        plane = (group - self.box.groups.start) * self.plane_words
        return plane + row % self.rows * self.stored.row_words

    @property
    def stands_still(self) -> bool:
        """A row has the same slot in every frame, since a fetch or a spill holds its address."""
        return any(access.task.queue in EXTERNAL_QUEUES for access in self.writes + self.reads)

    @property
    def local_accesses(self) -> list[Access]:
        """Those of its own die's engines, in frame order."""
        own = [write for write in self.writes if write.task.die == self.die]
        return sorted(own + self.reads, key=lambda access: access.task.position)

    @property
    def is_private(self) -> bool:
        """Only the compute queue touches it, so it is dead between its last read and next write."""
        return all(access.task.queue == Queue.COMPUTE for access in self.writes + self.reads)


class Dependency(NamedTuple):
    """`task` must have completed, in the frame that is `frames_back` before the waiter's."""

    task: Task
    frames_back: int = 0
    on_arrival: bool = False  # for a task of another die: when its packets have landed here


class Release(NamedTuple):
    """The OASM program lets a fetch issue `delay` cycles after the compute task `anchor`."""

    anchor: Task
    frames_back: int
    delay: int


@dataclass(eq=False)
class Task:
    """One band of an operation or of a transfer, or a grant."""

    die: int
    queue: Queue
    rows: range = range(0)
    operation: Operation | None = None  # what a compute task computes
    stored: Stored | None = None  # what a transfer moves
    groups: range = range(0)  # and which groups of it
    pulls: bool = False  # other dies send it its operands when its turn comes, and no sooner
    rings: dict[Stored, Ring] = field(default_factory=dict)  # those that it uses on its own die
    targets: list[Ring] = field(default_factory=list)  # those that a send writes
    destinations: tuple[int, ...] = ()  # the dies that a send or a grant reaches
    dependencies: list[Dependency] = field(default_factory=list)
    position: int = 0  # in the frame order
    chunk_of: Operation | None = None  # the die's part of the layer, if `operation` is less
    constants: StreamedConstants | None = None  # the operation's, if they stream
    fetched: dict[Stored, object] = field(default_factory=dict)  # each with its buffer's sharers
    area: Ring | None = None  # in external memory, which a fetch reads or a spill writes
    release: Release | None = None

    @property
    def shard(self) -> Operation | None:
        """The die's whole part of the layer."""
        return self.chunk_of or self.operation

    @property
    def is_constants(self) -> bool:
        return isinstance(self.stored, StreamedConstants)

    def prefetch_needs(self, dependency: Dependency) -> bool:
        """The engine reads a UOP's constants before it looks at the UOP's waits."""
        return self.constants is not None and dependency.task.stored is self.constants

    @property
    def engine(self) -> Engine:
        return self.die, self.queue

    @property
    def words(self) -> int:
        """What a transfer moves."""
        return len(self.rows) * len(self.groups) * self.stored.row_words if self.stored else 0

    @classmethod
    def transfer(cls, die: int, queue: Queue, stored: Stored, rows: range) -> Task:
        return cls(die, queue, rows, stored=stored, groups=range(stored.groups))


@dataclass
class FrameTasks:
    """All the work of one frame."""

    tasks: list[Task]
    rings: list[Ring]
    areas: list[Ring] = field(default_factory=list)  # the spilled tensors in external memory
    port: ExternalPort = field(default_factory=ExternalPort)

    def number(self) -> None:
        for position, task in enumerate(self.tasks):
            task.position = position

    def queue(self, die: int, queue: Queue) -> list[Task]:
        return [task for task in self.tasks if task.engine == (die, queue)]
