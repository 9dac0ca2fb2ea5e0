"""Subnet serialisation: cuts a frame into bands, and puts them and their transfers in order.

The input arrives in waves. In each wave, every operation computes the rows that its inputs allow,
so bands are skewed by the kernels' halos and no row waits longer than it must.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil

from quadring.lower import Network, Operation, Stored
from quadring.partition import Partition
from quadring.schedule.tasks import Access, FrameTasks, Ring, Task
from quadring.spec.uop import Queue


@dataclass(frozen=True)
class Banding:
    """More waves need less SRAM and more UOPs."""

    waves: int = 32
    least_pixels: int = 32  # fewer, and the array waits for its weights
    least_cycles: int = 1024  # fewer, and filling the pipeline shows

    def band_limits(self, operation: Operation) -> tuple[int, int]:
        """The upper one spreads the rows that the halos held back over several last waves."""
        output, (fewest, most) = operation.output, operation.band_limits
        rows_for_cycles = ceil(self.least_cycles * output.height / operation.frame_cycles())
        least = max(ceil(self.least_pixels / output.width), rows_for_cycles, fewest)
        least += -least % operation.row_multiple
        return min(least, most), min(2 * max(least, self.wave_rows(output)), most)

    def wave_rows(self, stored: Stored) -> int:
        return ceil(stored.height / self.waves)


class _Cutter:
    def __init__(
        self, network: Network, die_of: Mapping[Operation, int], last_die: int, banding: Banding
    ) -> None:
        self.frame = FrameTasks([], {})
        self.image, self.die_of, self.last_die = network.input, die_of, last_die
        self.banding = banding
        self.exported = dict.fromkeys(network.outputs, 0)
        self.written: dict[Stored, int] = defaultdict(int)
        self.users: dict[Stored, set[int]] = defaultdict(set)
        for operation in network.operations:
            for stored in operation.inputs:
                self.users[stored].add(die_of[operation])
        for stored in network.outputs:
            self.users[stored].add(last_die)

    def ring(self, stored: Stored, die: int) -> Ring:
        return self.frame.rings.setdefault((stored, die), Ring(stored, die))

    def add(self, task: Task, reads: list[tuple[Stored, range]]) -> None:
        self.frame.tasks.append(task)
        for stored, rows in reads:
            self.ring(stored, task.die).reads.append(Access(task, rows))
        if task.operation and (scratch := task.operation.scratch):
            used = range(min(len(task.rows), scratch.height))
            self.ring(scratch, task.die).writes.append(Access(task, used))

    def produce(self, task: Task, stored: Stored) -> None:
        """Notes the rows that a task writes, and sends them on to the other dies that use them."""
        self.ring(stored, task.die).writes.append(Access(task, task.rows))
        self.written[stored] = task.rows.stop
        destinations = tuple(sorted(self.users[stored] - {task.die}))
        if destinations:
            send = Task(task.die, Queue.SEND, task.rows, stored=stored, destinations=destinations)
            self.add(send, [(stored, task.rows)])
            for die in destinations:
                self.ring(stored, die).writes.append(Access(send, task.rows))

    def computable_rows(self, operation: Operation) -> int:
        def lacks_input(row: int) -> bool:
            spans = operation.rows_read(range(row, row + 1))
            return any(rows.stop > self.written[stored] for stored, rows in spans)

        return bisect_right(range(operation.output.height), False, key=lacks_input)

    def is_whole(self, stored: Stored) -> bool:
        return self.written[stored] == stored.height

    def wave(self, operations: Sequence[Operation]) -> None:
        image, start = self.image, self.written[self.image]
        if rows := range(start, min(start + self.banding.wave_rows(image), image.height)):
            task = Task(0, Queue.INPUT, rows, stored=image)
            self.add(task, [])
            self.produce(task, image)

        for operation in operations:
            output, (least, most) = operation.output, self.banding.band_limits(operation)
            start = self.written[output]
            stop = min(self.computable_rows(operation), start + most)
            rows = range(start, stop - stop % operation.row_multiple)
            if len(rows) >= least or rows.stop == output.height:
                task = Task(self.die_of[operation], operation.queue, rows, operation)
                self.add(task, operation.rows_read(rows))
                self.produce(task, output)

        # Results leave as they are made. One after another, all but the first would be held whole.
        for result, start in self.exported.items():
            if rows := range(start, self.written[result]):
                self.add(Task(self.last_die, Queue.OUTPUT, rows, stored=result), [(result, rows)])
                self.exported[result] = rows.stop


def serialise(network: Network, partition: Partition, dies: int, banding: Banding) -> FrameTasks:
    cutter = _Cutter(network, partition.die_of, dies - 1, banding)
    for stage in partition.stages:
        while unfinished := [op for op in stage if not cutter.is_whole(op.output)]:
            cutter.wave(unfinished)
    while not cutter.is_whole(network.input):
        cutter.wave([])
    cutter.frame.number()
    return cutter.frame
