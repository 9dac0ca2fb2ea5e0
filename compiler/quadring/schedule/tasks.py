"""The scheduler's graph: tasks, which become UOPs, and the rings that they read and write.

One frame's tasks are kept in a single list, the *frame order*. Every queue runs its tasks in that
order, and a task waits only for earlier tasks or earlier frames, so the dies cannot deadlock.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from quadring.lower import Operation, Stored
from quadring.spec.uop import Queue

Engine = tuple[int, Queue]


class Access(NamedTuple):
    task: Task
    rows: range


@dataclass(eq=False)
class Ring:
    """A tensor's rows on one die. `writes` and `reads` are in frame order."""

    stored: Stored
    die: int
    rows: int = 0
    writes: list[Access] = field(default_factory=list)
    reads: list[Access] = field(default_factory=list)

    @property
    def words(self) -> int:
        return self.stored.words(self.rows)

    @property
    def owner(self) -> int:
        """The die that produces the tensor."""
        return self.writes[0].task.die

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
    destinations: tuple[int, ...] = ()  # the dies that a send or a grant reaches
    dependencies: list[Dependency] = field(default_factory=list)
    position: int = 0  # in the frame order

    @property
    def engine(self) -> Engine:
        return self.die, self.queue


@dataclass
class FrameTasks:
    """All the work of one frame."""

    tasks: list[Task]
    rings: dict[tuple[Stored, int], Ring]

    def number(self) -> None:
        for position, task in enumerate(self.tasks):
            task.position = position

    def queue(self, die: int, queue: Queue) -> list[Task]:
        return [task for task in self.tasks if task.engine == (die, queue)]
