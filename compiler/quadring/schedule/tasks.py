"""The scheduler's graph: tasks, which become UOPs, and the rings that they read and write.

One frame's tasks are kept in a single list, the *frame order*. Every queue runs its tasks in that
order, and a task waits only for earlier tasks or earlier frames, so the dies cannot deadlock.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from quadring.lower import Operation, Stored
from quadring.lower.boxes import Box
from quadring.spec.uop import Queue

Engine = tuple[int, Queue]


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

    @cached_property
    def box(self) -> Box:
        """The part of the tensor that passes through it."""
        return Box.around(access.box for access in self.writes + self.reads)

    @property
    def words(self) -> int:
        return self.rows * len(self.box.groups) * self.stored.row_words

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

    def number(self) -> None:
        for position, task in enumerate(self.tasks):
            task.position = position

    def queue(self, die: int, queue: Queue) -> list[Task]:
        return [task for task in self.tasks if task.engine == (die, queue)]
