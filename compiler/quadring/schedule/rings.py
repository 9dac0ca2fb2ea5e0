"""Chooses how many rows each ring holds."""

from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate

from quadring.schedule.tasks import FrameTasks, Ring, Task
from quadring.schedule.timeline import flight_cycles, unhindered
from quadring.spec.machine import ROW_BITS
from quadring.spec.uop import Queue

MOST_FRAMES = 4


def _rows_alive(
    ring: Ring, written_at: Callable[[Task], float], read_at: Callable[[Task], float], period: float
) -> int:
    """The most rows between a write and the oldest row still to be read, as frames repeat."""
    height = ring.stored.height
    reads = sorted(
        (read_at(task) - back * period, rows.start - back * height)
        for task, rows in ring.reads
        for back in range(MOST_FRAMES + 1)
    )
    times = [time for time, _ in reads]
    oldest = [*accumulate((row for _, row in reversed(reads)), min, initial=height)][::-1]
    return max(
        rows.stop - min(rows.start, oldest[bisect_right(times, written_at(task))])
        for task, rows in ring.writes
    )


def least_rows(frame: FrameTasks, ring: Ring) -> int:
    """Enough to run the frame order one task at a time, which rules out deadlock."""
    return _rows_alive(ring, lambda t: t.position, lambda t: t.position, len(frame.tasks))


class SteadyState:
    """An ideal stream of frames: each die takes one period, and starts late enough not to wait."""

    def __init__(self, frame: FrameTasks, dies: int) -> None:
        queues = [unhindered(frame.queue(die, Queue.COMPUTE)) for die in range(dies)]
        lengths = [max((span.done for span in spans.values()), default=1) for spans in queues]
        self.period = max(lengths)
        self._done: dict[Task, float] = {}
        for spans, length in zip(queues, lengths, strict=True):
            stretch = self.period / length
            starts = [
                self.done(other) + flight_cycles(other, task.die) - span.issue * stretch
                for task, span in spans.items()
                for other, _, on_arrival in task.dependencies
                if on_arrival
            ]
            start = max(starts, default=0)
            self._done |= {task: start + span.done * stretch for task, span in spans.items()}

    def done(self, task: Task) -> float:
        """Transfers follow their data at once, and the input arrives evenly over the period."""
        if task.queue == Queue.COMPUTE:
            return self._done[task]
        if task.queue == Queue.INPUT and task.stored:
            return self.period * task.rows.start / task.stored.height
        return max(self.done(dependency.task) for dependency in task.dependencies)


def ample_rows(ring: Ring, least: int, steady: SteadyState) -> int:
    """Enough that the ring's writer need not wait for its readers."""
    if ring.is_private or not ring.reads:
        return least
    rows = least
    if ring.owner != ring.die:
        rows = max(rows, _rows_alive(ring, steady.done, steady.done, steady.period))
    # Room for the next bands, while a transfer or a grant is on its way.
    rows += 2 * max(len(write.rows) for write in ring.writes)
    return max(least, min(rows, MOST_FRAMES * ring.stored.height, (1 << ROW_BITS) - 1))
