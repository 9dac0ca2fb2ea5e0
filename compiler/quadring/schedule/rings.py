"""Chooses how many rows each ring holds."""

from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate
from math import inf

from quadring.schedule.tasks import FrameTasks, Ring, Task
from quadring.schedule.timeline import NEVER_RAN, flight_cycles, next_span, unhindered
from quadring.spec.machine import ROW_BITS
from quadring.spec.uop import Queue

MOST_FRAMES = 4


def _rows_alive(ring: Ring, time: Callable[[Task], float], period: float) -> int:
    """The most rows between a write and the oldest row still to be used, as frames repeat."""
    span = ring.box.rows
    uses = sorted(
        (time(task) - back * period, box.rows.start - back * len(span))
        for task, box in ring.reads + ring.writes
        for back in range(MOST_FRAMES + 1)
    )
    times = [when for when, _ in uses]
    oldest = [*accumulate((row for _, row in reversed(uses)), min, initial=span.stop)][::-1]
    return max(
        box.rows.stop - min(box.rows.start, oldest[bisect_right(times, time(task))])
        for task, box in ring.writes
    )


def least_rows(frame: FrameTasks, ring: Ring) -> int:
    """Enough to run the frame order one task at a time, which rules out deadlock."""
    return _rows_alive(ring, lambda task: task.position, len(frame.tasks))


def staging_rows(frame: FrameTasks, ring: Ring) -> int:
    """One band more than the least, so that the port and the array work at once."""
    band = max((len(write.rows) for write in ring.writes[1:]), default=0)
    return min(least_rows(frame, ring) + band, len(ring.box.rows))


class SteadyState:
    """An ideal pipeline: each die takes one period, and starts late enough not to wait."""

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
        for queue in (Queue.TAIL, Queue.OUTPUT):
            for die in range(dies):
                self._queue_up(frame.queue(die, queue))

    def _queue_up(self, tasks: list[Task]) -> None:
        """Each waits behind the one before, and the first behind the last of the frame before."""
        ready, end = [self.done(task) for task in tasks], -inf
        for _ in range(2):
            end -= self.period
            for task, time in zip(tasks, ready, strict=True):
                end = self._done[task] = max(end, time) + next_span(task, NEVER_RAN).done

    def done(self, task: Task) -> float:
        """Sends follow their data at once, and the input arrives evenly over the period."""
        if task in self._done:
            return self._done[task]
        if task.queue == Queue.INPUT and task.stored:
            return self.period * task.rows.start / task.stored.height
        return max(self.done(dependency.task) for dependency in task.dependencies)


def ample_rows(ring: Ring, least: int, steady: SteadyState | None) -> int:
    """Enough that the ring's writers need not wait for its readers.

    Without `steady`, the dies work in step, and no ring holds rows of two frames.
    """
    if ring.is_private or not ring.reads:
        return least
    rows, queues = least, {access.task.queue for access in ring.writes + ring.reads}
    is_received = any(write.task.die != ring.die for write in ring.writes)
    if steady and (is_received or Queue.OUTPUT in queues):
        rows = max(rows, _rows_alive(ring, steady.done, steady.period))
    # Room for the next bands, while a transfer or a grant is on its way.
    rows += 2 * max(len(write.rows) for write in ring.writes)
    frames = MOST_FRAMES if steady else 1
    return max(least, min(rows, frames * len(ring.box.rows), (1 << ROW_BITS) - 1))
