"""What each task has to wait for, once the rings have their depths and their addresses."""

from collections import defaultdict
from itertools import combinations, product
from typing import NamedTuple

from quadring.spec.frames import CONTEXTS
from quadring_dv.programs.draft import Ring, Task
from quadring_dv.programs.placement import lifetimes, overlap


class Event(NamedTuple):
    """A task's completion on its own die, or the arrival of its packets on another."""

    task: Task
    die: int


class Dependency(NamedTuple):
    event: Event
    frames_back: int = 0


def dependencies(order: list[Task]) -> dict[Task, list[Dependency]]:
    writes: dict[Ring, list[tuple[Task, range]]] = defaultdict(list)
    uses: dict[Ring, list[tuple[Task, range]]] = defaultdict(list)
    for task in order:
        for ring, rows in task.writes:
            writes[ring].append((task, rows))
        for ring, rows in (*task.reads, *task.writes):
            uses[ring].append((task, rows))
    needs: dict[Task, list[Dependency]] = {task: [] for task in order}

    def overwrites(writer: Task, user: Task, die: int, frames_back: int) -> None:
        """An engine keeps its own accesses in order. A later frame stands for an earlier one."""
        if user.engine != writer.engine:
            needs[writer].append(Dependency(Event(user, die), min(frames_back, CONTEXTS)))

    for task in order:
        for ring, rows in task.reads:
            writers = (writer for writer, written in writes[ring] if overlap(written, rows))
            needs[task] += [Dependency(Event(writer, ring.die)) for writer in writers]

    for ring, ring_writes in writes.items():
        height = ring.size.height
        for (writer, rows), (user, used) in product(ring_writes, uses[ring]):
            for back in range(ring.slots // height + 2):
                shift = back * height - ring.slots
                if overlap(range(rows.start + shift, rows.stop + shift), used):
                    overwrites(writer, user, ring.die, back)

    # Rings that share words take turns: the earlier one follows the later one of the frame before.
    for earlier, later in combinations(lifetimes(order), 2):
        if earlier.die == later.die and overlap(earlier.words, later.words):
            for ring, other, back in (later, earlier, 0), (earlier, later, 1):
                for (writer, _), (user, _) in product(writes[ring], uses[other]):
                    overwrites(writer, user, ring.die, back)
    return needs
