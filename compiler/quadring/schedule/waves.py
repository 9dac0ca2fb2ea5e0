"""The order of a pipeline's bands.

The input arrives in waves. In each wave, every operation computes the rows that its inputs allow,
so bands are skewed by the kernels' halos and no row waits longer than it must.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence

from quadring.lower import Network, Operation, Stored
from quadring.partition import Partition
from quadring.partition.split import Shard
from quadring.schedule.bands import Banding
from quadring.schedule.tasks import Task
from quadring.spec.uop import Queue


class _Cutter:
    def __init__(
        self, network: Network, partition: Partition, last_die: int, banding: Banding
    ) -> None:
        self.tasks: list[Task] = []
        self.image, self.shards, self.last_die = network.input, partition.shards, last_die
        self.limits = {op: banding.band_limits(op) for op in self.shards}
        self.input_rows = banding.wave_rows(self.image)
        self.exported = dict.fromkeys(network.outputs, 0)
        self.written: Counter[Stored] = Counter()
        self.dealt: Counter[Shard] = Counter()

    def computable_rows(self, operation: Operation, stop: int) -> int:
        def lacks_input(row: int) -> bool:
            spans = operation.rows_read(range(row, row + 1))
            return any(rows.stop > self.written[stored] for stored, rows in spans)

        return bisect_right(range(stop), False, self.written[operation.output], key=lacks_input)

    def is_whole(self, stored: Stored) -> bool:
        return self.written[stored] == stored.height

    def deal(self, operation: Operation, rows: range) -> Iterator[tuple[Shard, range]]:
        """Of dies that take turns, a band goes to the one that is furthest behind its quota."""
        shards = self.shards[operation]
        if shards[0].quota == operation.output.height:
            yield from ((shard, rows) for shard in shards)
            return
        while rows:
            owed = {s: s.quota * rows.stop / len(s.rows) - self.dealt[s] for s in shards}
            taker = max(owed, key=owed.__getitem__)
            part = rows[: taker.quota - self.dealt[taker]]
            self.dealt[taker] += len(part)
            rows = rows[len(part) :]
            yield taker, part

    def wave(self, operations: Sequence[Operation]) -> None:
        image, start = self.image, self.written[self.image]
        if rows := range(start, min(start + self.input_rows, image.height)):
            self.tasks.append(Task.transfer(0, Queue.INPUT, image, rows))
            self.written[image] = rows.stop

        for operation in operations:
            output, (least, most) = operation.output, self.limits[operation]
            start = self.written[output]
            stop = self.computable_rows(operation, min(start + most, output.height))
            rows = range(start, stop - stop % operation.row_multiple)
            if len(rows) >= least or rows.stop == output.height:
                for shard, part in self.deal(operation, rows):
                    self.tasks.append(Task(shard.die, operation.queue, part, shard.operation))
                self.written[output] = rows.stop

        # Results leave as they are made. One after another, all but the first would be held whole.
        for result, start in self.exported.items():
            if rows := range(start, self.written[result]):
                self.tasks.append(Task.transfer(self.last_die, Queue.OUTPUT, result, rows))
                self.exported[result] = rows.stop


def in_waves(network: Network, partition: Partition, dies: int, banding: Banding) -> list[Task]:
    cutter = _Cutter(network, partition, dies - 1, banding)
    for stage in partition.stages:
        while unfinished := [op for op in stage if not cutter.is_whole(op.output)]:
            cutter.wave(unfinished)
    while not cutter.is_whole(network.input):
        cutter.wave([])
    return cutter.tasks
