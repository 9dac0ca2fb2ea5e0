"""Numbers the views of rings that UOPs and arriving packets name."""

from itertools import count
from typing import NamedTuple

from quadring.lower import GroupView
from quadring.schedule.memory import MemoryMap
from quadring.schedule.tasks import FrameTasks, Ring, Task
from quadring.spec.machine import LANES
from quadring.spec.memory import DESCRIPTOR, DESCRIPTOR_ENTRY
from quadring.spec.uop import EXTERNAL_QUEUES


class RingView(NamedTuple):
    ring: Ring
    groups: range
    upsample: int = 0


def operands(task: Task) -> dict[str, tuple[RingView, ...]]:
    """The views that a task's UOP names, by the field that holds their first descriptor."""

    def of(view: GroupView) -> RingView:
        return RingView(task.rings[view.stored], view.span, view.upsample)

    if task.operation:
        return {name: tuple(map(of, views)) for name, views in task.operation.views.items()}
    if task.stored and task.queue not in EXTERNAL_QUEUES:
        return {"descriptor": (RingView(task.rings[task.stored], task.groups),)}
    return {}


class DescriptorTable:
    """One die's. Each entry is a view, and the die whose packets may write it."""

    def __init__(self, die: int) -> None:
        self._die = die
        self.entries: dict[int, tuple[RingView, int]] = {}
        self._firsts: dict[tuple[RingView, ...], int] = {}

    def __len__(self) -> int:
        return max(self.entries, default=-1) + 1

    def put(self, index: int, view: RingView, owner: int) -> None:
        self.entries[index] = view, owner
        self._firsts.setdefault((view,), index)

    def index(self, *views: RingView) -> int:
        """The first of consecutive entries that hold these views."""
        if views not in self._firsts:
            span = range(len(views))
            first = next(n for n in count() if all(n + at not in self.entries for at in span))
            self._firsts[views] = first
            for at, view in enumerate(views, first):
                self.put(at, view, self._die)
        return self._firsts[views]

    def encode(self, memory: MemoryMap) -> list[int]:
        words = [0] * len(self)
        for index, (view, owner) in self.entries.items():
            descriptor = _descriptor(view, owner, memory.rings[view.ring])
            words[index] = DESCRIPTOR_ENTRY.pack(
                descriptor=descriptor, ring=memory.numbers[view.ring]
            )
        return words


def _descriptor(view: RingView, owner: int, address: int) -> int:
    """Rows keep their numbers in the whole tensor, so that padding and upsampling stay right."""
    ring, stored = view.ring, view.ring.stored
    return DESCRIPTOR.pack(
        valid=1,
        base=address + (view.groups.start - ring.box.groups.start) * ring.rows * stored.row_words,
        ring_rows=ring.rows,
        frame_step=0 if ring.stands_still else len(ring.box.rows) % ring.rows,
        shape={
            "height": stored.height,
            "row_words": stored.row_words,
            "groups": len(view.groups),
            "wide": stored.wide,
            "upsample": view.upsample,
            "zero_point": int(stored.tensor.zero_point[view.groups.start * LANES]),
            "owner": owner,
        },
    )


class Descriptors:
    """All the dies' tables. A multicast names one number, which all its destinations share."""

    def __init__(self, frame: FrameTasks, dies: int) -> None:
        self.tables = [DescriptorTable(die) for die in range(dies)]
        self.remote: dict[Task, int] = {}
        numbers: dict[tuple[int, range, tuple[Ring, ...]], int] = {}
        for task in sorted(frame.tasks, key=lambda task: -len(task.targets)):
            if task.targets:
                key = (task.die, task.groups, tuple(task.targets))
                if key not in numbers:
                    numbers[key] = self._receive(task)
                self.remote[task] = numbers[key]
        # Lists go first, so that single views can share their entries.
        named = ((task.die, views) for task in frame.tasks for views in operands(task).values())
        for die, views in sorted(named, key=lambda each: -len(each[1])):
            self.tables[die].index(*views)

    def _receive(self, send: Task) -> int:
        wanted = [(self.tables[r.die], (RingView(r, send.groups), send.die)) for r in send.targets]
        number = next(n for n in count() if all(t.entries.get(n, e) == e for t, e in wanted))
        for table, entry in wanted:
            table.put(number, *entry)
        return number
