"""The order of the bands when all dies work on the same layer.

A die's part of a layer is one band, unless cutting it lets the link work while the array does.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from itertools import pairwise, zip_longest
from math import ceil

from quadring.lower import Network, Operation, Stored
from quadring.lower.slices import slice_groups
from quadring.partition import Partition, traffic
from quadring.partition.split import Shard
from quadring.schedule.bands import Banding
from quadring.schedule.tasks import StreamedConstants, Task
from quadring.schedule.timeline import NEVER_RAN, next_span, unhindered
from quadring.spec.machine import WORD_BYTES
from quadring.spec.uop import Queue

BANDS_AT_A_GATHER = 4
BANDS_AT_THE_INPUT = 8
# What a cut may add to a layer, to hide an exchange that would cost more.
SPARE_CYCLES = 100
SPARE_SHARE = 0.005
# The tail and the results get this share of the time that passes, until the last layer is done.
SINK_PACE = 0.5


def _even(rows: range, count: int, multiple: int = 1) -> list[range]:
    steps = (multiple * ceil(len(rows) // multiple * n / count) for n in range(count + 1))
    return [range(start, stop) for start, stop in pairwise(sorted({rows.start + n for n in steps}))]


def _at_most(rows: range, most: int, multiple: int = 1) -> list[range]:
    return _even(rows, ceil(len(rows) / (most - most % multiple)), multiple)


def _duration(shard: Shard, bands: Iterable[range]) -> int:
    tasks = [Task(shard.die, Queue.COMPUTE, rows, shard.operation) for rows in bands]
    return unhindered(tasks)[tasks[-1]].done


class _Cutter:
    def __init__(self, network: Network, partition: Partition, banding: Banding) -> None:
        self.image, self.shards, self.banding = network.input, partition.shards, banding
        self.streaming = partition.streaming
        self.overlaps = partition.level == 2 and banding.waves > 1
        self.made = {op.output: traffic.made(shards) for op, shards in self.shards.items()}
        self.readers: dict[Stored, list[Shard]] = defaultdict(list)
        for operation, shards in self.shards.items():
            for stored in operation.inputs if operation.queue == Queue.COMPUTE else ():
                self.readers[stored] += shards

    def _interior(self, shard: Shard) -> range:
        """The rows that need nothing from another die."""
        step = shard.operation.row_multiple

        def is_local(row: int) -> bool:
            reads = shard.operation.boxes_read(range(row, row + step))
            owned = ((self.made.get(stored, {}).get(shard.die), box) for stored, box in reads)
            return all(own and own.within(box) == box for own, box in owned)

        first = next(filter(is_local, shard.rows[::step]), None)
        if first is None:
            return range(0)
        return range(first, next(filter(is_local, reversed(shard.rows[::step]))) + step)

    def _feeds_a_gather(self, shard: Shard) -> bool:
        output = shard.operation.output
        needs = traffic.needed(output, self.readers[output])
        sent = traffic.messages({shard.die: shard.box}, needs)
        return any(2 * len(box.rows) > len(shard.rows) for _, box in sent)

    def _wishes(self, shard: Shard) -> Iterator[list[range]]:
        """Ways to cut a shard, the one that hides most first."""
        rows, interior, step = shard.rows, self._interior(shard), shard.operation.row_multiple
        most = BANDS_AT_THE_INPUT if self.image in shard.operation.inputs else BANDS_AT_A_GATHER
        counts = range(min(most, self.banding.waves), 1, -1)
        if not interior:
            yield from (_even(rows, count, step) for count in counts)
            return
        edges = list(
            filter(None, (range(rows.start, interior.start), range(interior.stop, rows.stop)))
        )
        if self._feeds_a_gather(shard):
            yield from (_even(interior, count, step) + edges for count in counts)
        if edges:
            yield [interior, *edges]

    def bands(self, shard: Shard) -> list[range]:
        most, bands = shard.operation.band_limits[1], [shard.rows]
        if self.overlaps:
            allowed = (1 + SPARE_SHARE) * _duration(shard, bands) + SPARE_CYCLES
            bands = next((b for b in self._wishes(shard) if _duration(shard, b) <= allowed), bands)
        return [
            part for rows in bands for part in _at_most(rows, most, shard.operation.row_multiple)
        ]

    def rows_to_stage(self, stored: Stored) -> int:
        """The most in a band that enters or leaves, when the SRAM cannot hold the model."""
        if not self.streaming:
            return stored.height
        return max(1, self.streaming.band_words // 2 // max(stored.words(1), 1))

    def _fetched(
        self, inputs: Iterable[Stored], reader: Operation | None, sharers: object
    ) -> dict[Stored, object]:
        reads = self.streaming.fetched if self.streaming else ()
        return {stored: sharers for stored in inputs if (stored, reader) in reads}

    def shard_tasks(self, whole: Operation, shard: Shard) -> Iterator[Task]:
        if not self.streaming:
            bands = self.bands(shard)
            yield from (Task(shard.die, whole.queue, rows, shard.operation) for rows in bands)
            return
        loop, stays = self.streaming.loops[whole, shard.die], whole in self.streaming.staying
        chunks = [shard.operation]
        if len(loop.chunks) > 1:
            chunks = [slice_groups(whole, groups) for groups in loop.chunks]
        if loop.band_rows or len(chunks) > 1:
            most = min(loop.band_rows or len(shard.rows), whole.band_limits[1])
            bands = _at_most(shard.rows, most, whole.row_multiple)
        else:
            bands = self.bands(shard)
        for chunk in chunks:
            constants = None if stays or not chunk.constant_words else StreamedConstants.of(chunk)
            fetched = self._fetched(whole.inputs, whole, whole if loop.holds_input else chunk)
            for rows in bands:
                task = Task(shard.die, whole.queue, rows, chunk, chunk_of=shard.operation)
                task.constants, task.fetched = constants, fetched
                yield task

    def sink_bands(self, inputs: Iterable[Stored], height: int, most: int) -> list[range]:
        """Short ones, each from one die's strip, so that a small ring can take them in."""
        ends = {0, height}
        for stored in inputs:
            most = min(most, self.rows_to_stage(stored))
            if stored.height == height:
                ends.update(box.rows.stop for box in self.made.get(stored, {}).values())
        strips = (range(start, stop) for start, stop in pairwise(sorted(ends)))
        return [part for strip in strips for part in _at_most(strip, most)]

    def tail_tasks(self, operation: Operation) -> list[Task]:
        (shard,), (least, most) = self.shards[operation], self.banding.band_limits(operation)
        bands = [shard.rows]
        if operation.band_limits[0] < len(shard.rows):
            bands = self.sink_bands(operation.inputs, len(shard.rows), min(least, most))
        fetched = self._fetched(operation.inputs, operation, sharers=operation)
        return [
            Task(shard.die, operation.queue, rows, operation, pulls=True, fetched=fetched)
            for rows in bands
        ]

    def output_tasks(self, result: Stored, die: int) -> Iterator[Task]:
        most = max(
            ceil(self.banding.least_cycles / result.words(1)), self.banding.wave_rows(result)
        )
        for rows in self.sink_bands([result], result.height, most):
            task = Task.transfer(die, Queue.OUTPUT, result, rows)
            task.pulls, task.fetched = True, self._fetched([result], None, sharers=Queue.OUTPUT)
            yield task

    def rounds(self, operation: Operation) -> Iterator[list[Task]]:
        """The dies' first bands, then their second ones, and so on."""
        queues = (self.shard_tasks(operation, shard) for shard in self.shards[operation])
        return ([task for task in tasks if task] for tasks in zip_longest(*queues))

    def cycles(self, task: Task) -> int:
        """Its own, or the port's if a sink's fetches take longer."""
        own = next_span(task, NEVER_RAN).done
        if not (self.streaming and task.pulls):
            return own
        words = sum(stored.words(len(task.rows)) for stored in task.fetched)
        return max(own, self.streaming.port.cycles(words * WORD_BYTES))


def in_strips(network: Network, partition: Partition, dies: int, banding: Banding) -> list[Task]:
    """The tail and the results are *sinks*: they take their rows at their own pace, on one die.

    Each of their bands has the place in the order at which it can run. Any sooner, and its sends
    would hold up those that the layers wait for, or need room for the whole tensor.
    """
    cutter, image = _Cutter(network, partition, banding), network.input
    least_rows = ceil(banding.least_pixels / image.width)
    most_rows = min(max(banding.wave_rows(image), least_rows), cutter.rows_to_stage(image))
    bands = _at_most(range(image.height), most_rows)
    tasks = [Task.transfer(0, Queue.INPUT, image, rows) for rows in bands]
    sinks = deque(cutter.output_tasks(image, dies - 1) if image in network.outputs else ())
    allowance = 0.0
    for operation in cutter.shards:
        if operation.queue != Queue.COMPUTE:
            sinks += cutter.tail_tasks(operation)
        else:
            if any(sink.operation and sink.operation.output in operation.inputs for sink in sinks):
                allowance = float("inf")
            for bands_of_dies in cutter.rounds(operation):
                allowance += SINK_PACE * max(map(cutter.cycles, bands_of_dies))
                while sinks and cutter.cycles(sinks[0]) <= allowance:
                    allowance -= cutter.cycles(sinks[0])
                    tasks.append(sinks.popleft())
                allowance = allowance if sinks else 0.0
                tasks += bands_of_dies
        if operation.output in network.outputs:
            sinks += cutter.output_tasks(operation.output, dies - 1)
    return [*tasks, *sinks]
