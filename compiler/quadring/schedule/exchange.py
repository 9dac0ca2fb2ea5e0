"""Subnet serialisation: gives the bands their rings, and adds the transfers that fill those."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from quadring.lower import Stored
from quadring.lower.boxes import Box
from quadring.schedule.tasks import OUTSIDE, Access, FrameTasks, Ring, Task
from quadring.spec.uop import Queue


def _reads(task: Task) -> list[tuple[Stored, Box]]:
    if task.operation:
        return task.operation.boxes_read(task.rows)
    is_read = task.stored and task.queue != Queue.INPUT
    return [(task.stored, Box(task.rows, task.groups))] if task.stored and is_read else []


def _writes(task: Task) -> Iterator[tuple[Stored, Box]]:
    if task.operation:
        yield task.operation.output, Box(task.rows, task.operation.groups_written)
    elif task.stored and task.queue == Queue.INPUT:
        yield task.stored, Box(task.rows, task.groups)


def _hull(reads: Sequence[tuple[Stored, Box]], stored: Stored) -> Box:
    return Box.around(box for source, box in reads if source is stored)


def _marked(mask: np.ndarray, box: Box) -> Box | None:
    """The smallest box around what is marked within `box`."""
    rows, groups = box
    part = mask[rows.start : rows.stop, groups.start : groups.stop]
    if not part.any():
        return None
    down, across = (np.flatnonzero(part.any(axis)) for axis in (1, 0))
    return Box(rows[down[0] : down[-1] + 1], groups[across[0] : across[-1] + 1])


class _Exchange:
    """A die has one ring for a tensor, and an *inbox* for bands that it pulls from other dies."""

    def __init__(self, bands: Sequence[Task]) -> None:
        self.tasks: list[Task] = []
        self.rings: dict[tuple[Stored, int, bool], Ring] = {}
        self.writes: dict[Stored, list[Access]] = defaultdict(list)
        self.needs: dict[Stored, dict[int, np.ndarray]] = defaultdict(dict)  # [row, group] by die
        self.staging: dict[tuple[Stored, int, range, object], Ring] = {}
        self.areas: dict[Stored, Ring] = {}
        self.reads = {task: _reads(task) for task in bands}
        self.kept = {t for task in bands for t, _ in self.reads[task] if t not in task.fetched}
        for task in bands:
            for stored, box in _writes(task):
                self.writes[stored].append(Access(task, box))
        makers = {stored: {w.task.die for w in each} for stored, each in self.writes.items()}
        for task in bands:
            for stored, box in self.reads[task]:
                if stored in task.fetched:
                    self.need(stored, OUTSIDE, _hull(self.reads[task], stored))
                elif makers[stored] != {task.die} and not self.pulled(task, stored, box):
                    self.need(stored, task.die, box)

    def need(self, stored: Stored, die: int, box: Box) -> None:
        if die not in self.needs[stored]:
            self.needs[stored][die] = np.zeros((stored.height, stored.groups), bool)
        rows, groups = box
        self.needs[stored][die][rows.start : rows.stop, groups.start : groups.stop] = True

    def pulled(self, task: Task, stored: Stored, box: Box) -> list[Access]:
        """The parts of this operand that the task pulls, by their writers."""
        writes = [w for w in self.writes[stored] if w.box.meets(box)] if task.pulls else []
        if any(write.task.die == task.die for write in writes):
            return []
        return [Access(writer, made.within(box)) for writer, made in writes]

    def ring(self, stored: Stored, die: int, is_inbox: bool = False) -> Ring:
        return self.rings.setdefault((stored, die, is_inbox), Ring(stored, die))

    def send(self, source: Ring, box: Box, targets: list[Ring]) -> None:
        task = Task(source.die, Queue.SEND, box.rows, stored=source.stored, groups=box.groups)
        task.rings, task.targets = {source.stored: source}, targets
        task.destinations = tuple(target.die for target in targets)
        self.tasks.append(task)
        source.reads.append(Access(task, box))
        for target in targets:
            target.writes.append(Access(task, box))

    def staging_ring(self, stored: Stored, die: int, groups: range, sharers: object) -> Ring:
        key = (stored, die, groups, sharers)
        return self.staging.setdefault(key, Ring(stored, die, is_staging=True))

    def move(self, queue: Queue, ring: Ring, box: Box) -> None:
        """A fetch into `ring`, or a spill out of it."""
        stored = ring.stored
        task = Task(ring.die, queue, box.rows, stored=stored, groups=box.groups)
        task.rings, access = {stored: ring}, Access(task, box)
        self.tasks.append(task)
        (ring.writes if queue == Queue.FETCH else ring.reads).append(access)
        if not task.is_constants:
            task.area = area = self.areas.setdefault(stored, Ring(stored, OUTSIDE, stored.height))
            (area.reads if queue == Queue.FETCH else area.writes).append(access)

    def fetch(self, task: Task, stored: Stored, box: Box, sharers: object) -> None:
        """Rows that an earlier band has fetched are still there."""
        ring = task.rings[stored] = self.staging_ring(stored, task.die, box.groups, sharers)
        first = max(box.rows.start, ring.writes[-1].rows.stop if ring.writes else 0)
        if rows := range(first, box.rows.stop):
            self.move(Queue.FETCH, ring, Box(rows, box.groups))
        ring.reads.append(Access(task, box))

    def add(self, task: Task) -> None:
        if task.constants:
            self.fetch(task, task.constants, Box(range(1), range(1)), None)
        for stored, sharers in task.fetched.items():
            self.fetch(task, stored, _hull(self.reads[task], stored), sharers)
        for stored, box in (read for read in self.reads[task] if read[0] not in task.fetched):
            parts = self.pulled(task, stored, box)
            ring = task.rings[stored] = self.ring(stored, task.die, is_inbox=bool(parts))
            for writer, part in parts:
                self.send(writer.rings[stored], part, [ring])
            ring.reads.append(Access(task, box))
        self.tasks.append(task)
        if task.operation and (scratch := task.operation.scratch):
            used = Box(range(min(len(task.rows), scratch.height)), range(scratch.groups))
            task.rings[scratch] = self.ring(scratch, task.die)
            task.rings[scratch].writes.append(Access(task, used))
        for stored, box in _writes(task):
            if OUTSIDE in self.needs[stored] and stored not in self.kept:
                task.rings[stored] = self.staging_ring(stored, task.die, box.groups, Queue.SPILL)
            else:
                task.rings[stored] = self.ring(stored, task.die)
            task.rings[stored].writes.append(Access(task, box))
            self.push(task.rings[stored], box)

    def push(self, source: Ring, made: Box) -> None:
        """Spills a new band, and sends dies what they need. Equal requests make one multicast."""
        requests = defaultdict(list)
        for die, need in sorted(self.needs[source.stored].items()):
            if die != source.die and (box := _marked(need, made)):
                if die == OUTSIDE:
                    self.move(Queue.SPILL, source, box)
                else:
                    requests[box].append(self.ring(source.stored, die))
        for box, targets in requests.items():
            self.send(source, box, targets)


def with_exchanges(bands: Sequence[Task]) -> FrameTasks:
    exchange = _Exchange(bands)
    for task in bands:
        exchange.add(task)
    rings = [*exchange.rings.values(), *exchange.staging.values()]
    frame = FrameTasks(exchange.tasks, rings, list(exchange.areas.values()))
    frame.number()
    return frame
