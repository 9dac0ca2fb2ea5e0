"""Finds what each task must wait for: rows to read, and free slots and words to write."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import permutations

from quadring.schedule.tasks import Access, Dependency, Engine, FrameTasks, Ring, Task
from quadring.spec.frames import CONTEXTS
from quadring.spec.uop import Queue


def _by_engine(accesses: Iterable[Access]) -> dict[Engine, list[Access]]:
    found = defaultdict(list)
    for access in accesses:
        found[access.task.engine].append(access)
    return found


def _needs_no_wait(writer: Task, user: Engine) -> bool:
    """The compute engine finishes a band's reads before it starts the next band's writes."""
    return writer.engine == user and writer.queue == Queue.COMPUTE


def add_data_dependencies(frame: FrameTasks) -> None:
    for ring in frame.rings + frame.areas:
        writes_of_row = defaultdict(list)
        for write in ring.writes:
            for row in write.rows:
                writes_of_row[row].append(write)
        for reader, box in ring.reads:
            writes = {write for row in box.rows for write in writes_of_row[row]}
            writers = sorted((w.task for w in writes if w.box.meets(box)), key=lambda t: t.position)
            latest = {writer.engine: writer for writer in writers}
            reader.dependencies += [Dependency(w, 0, bool(w.targets)) for w in latest.values()]


def _last_readers(reads: list[Access], span: range) -> list[Dependency]:
    """For each row, the last task that uses it or a row above, in this frame or the one before."""
    starting = {box.rows.start: task for task, box in reads}
    last, found = Dependency(reads[-1].task, 1), []
    for row in span:
        if row in starting and (last.frames_back or starting[row].position > last.task.position):
            last = Dependency(starting[row])
        found.append(last)
    return found


def add_space_dependencies(rings: Iterable[Ring]) -> None:
    """Needs the rings' depths. A dependency on another die is not yet one that can be waited on."""
    for ring in rings:
        span, has_one_writer = ring.box.rows, len(_by_engine(ring.writes)) == 1
        wraps_unevenly = ring.stands_still and len(span) % ring.rows
        # One writer must not overtake another either. Rows that were sent always have a reader.
        for engine, uses in _by_engine(
            ring.reads if has_one_writer else ring.local_accesses
        ).items():
            writes = [write for write in ring.writes if not _needs_no_wait(write.task, engine)]
            last_reader = _last_readers(uses, span) if writes else []
            for writer, box in writes:
                frames, overwritten = divmod(box.rows.stop - 1 - ring.rows - span.start, len(span))
                reader, frames_back, _ = last_reader[overwritten]
                if frames and wraps_unevenly:
                    reader, frames_back, frames = uses[-1].task, 1, 0
                writer.dependencies.append(Dependency(reader, min(frames_back - frames, CONTEXTS)))


def hold_fetches_to_frames(frame: FrameTasks) -> None:
    """Constants need nothing of the input, but no queue may work on a frame that has not begun."""
    (first_input, *_), held = frame.queue(0, Queue.INPUT), set()
    for task in frame.tasks:
        if task.queue == Queue.FETCH and task.die not in held:
            task.dependencies.append(Dependency(first_input))
            held.add(task.die)


def add_sharing_dependencies(addresses: Mapping[Ring, int]) -> None:
    """A ring's writers wait for the last users of each ring that had its words before."""
    firsts = {
        ring: [each[0].task for each in _by_engine(ring.writes).values()] for ring in addresses
    }
    lasts = {
        r: [each[-1].task for each in _by_engine(r.local_accesses).values()] for r in addresses
    }
    words = {
        ring: range(start, start + ring.words) for ring, start in addresses.items() if ring.words
    }
    for (ring, own), (other, others) in permutations(words.items(), 2):
        if own.start < others.stop and others.start < own.stop:
            for writer in firsts[ring]:
                writer.dependencies += [
                    Dependency(user, frames_back=int(user.position >= writer.position))
                    for user in lasts[other]
                    if not _needs_no_wait(writer, user.engine)
                ]
