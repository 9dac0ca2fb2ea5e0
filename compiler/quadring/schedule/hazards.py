"""Finds what each task must wait for: rows to read, and free slots to write."""

from bisect import bisect_left
from collections import defaultdict

from quadring.schedule.tasks import Access, Dependency, Engine, FrameTasks, Ring, Task
from quadring.spec.uop import Queue


def add_data_dependencies(frame: FrameTasks) -> None:
    for ring in frame.rings.values():
        stops = [write.rows.stop for write in ring.writes]
        for reader, rows in ring.reads:
            writer = ring.writes[bisect_left(stops, rows.stop)].task
            reader.dependencies.append(Dependency(writer, on_arrival=writer.die != reader.die))


def _last_readers(reads: list[Access], height: int) -> list[Task]:
    """For each row, the last task that reads it or a row above it."""
    last = [reads[0].task] * height
    for task, rows in reads:
        last[rows.start] = task
    for row in range(1, height):
        last[row] = max(last[row - 1], last[row], key=lambda task: task.position)
    return last


def _reads_by_engine(ring: Ring) -> dict[Engine, list[Access]]:
    reads = defaultdict(list)
    for read in ring.reads:
        reads[read.task.engine].append(read)
    return reads


def add_space_dependencies(frame: FrameTasks) -> None:
    """Needs the rings' depths. A dependency on another die is not yet one that can be waited on."""
    for ring in frame.rings.values():
        height = ring.stored.height
        for engine, reads in _reads_by_engine(ring).items():
            # The compute engine finishes a band's reads before it starts the next band's writes.
            if engine == ring.writes[0].task.engine and engine[1] == Queue.COMPUTE:
                continue
            last_reader = _last_readers(reads, height)
            for writer, rows in ring.writes:
                frames, overwritten = divmod(rows.stop - 1 - ring.rows, height)
                writer.dependencies.append(Dependency(last_reader[overwritten], -frames))
