"""Works out when each die's fetches may start and are needed. The timing compiler places them.

A *load* is the run of fetches that one die makes before one of its compute UOPs. All cycles here
are on the die's own time line, on which no other die ever keeps it waiting.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import ceil

import numpy as np

from quadring.schedule.tasks import Dependency, FrameTasks, Release, Ring, Task
from quadring.schedule.timeline import NEVER_RAN, Span, next_span
from quadring.spec.external import ExternalPort
from quadring.spec.machine import WORD_BYTES
from quadring.spec.uop import Queue

# From a load's last word on the port until a UOP can know of it, with a margin. The share of its
# own cycles is for the times when other writers keep it from the SRAM.
ARRIVAL_CYCLES = 120
ARRIVAL_SHARE = 0.03
# If there is room, a load ends this much before it is needed, since predictions are not exact.
SPARE_CYCLES = 200
SPARE_SHARE = 0.03


@dataclass
class Load:
    fetches: list[Task]
    user: Task | None  # the next compute task, if there is one
    size: int  # bytes on the port, with those of the spills that share it meanwhile
    earliest: int = 0  # when its buffers are free
    soonest: int = 0  # when it would start if every load went as early as it could
    needed: int = 0
    start: int = 0

    def margin(self, port: ExternalPort) -> int:
        return ARRIVAL_CYCLES + ceil(ARRIVAL_SHARE * port.cycles(self.size))


@dataclass
class DieLoads:
    port: ExternalPort
    loads: list[Load]
    spans: dict[Task, Span]  # of the compute queue, with its waits for the port


Placer = Callable[[int, DieLoads], Sequence[int]]
"""Gives the cycle at which each of a die's loads starts."""


def _loads(frame: FrameTasks, die: int) -> list[Load]:
    loads, fetches, spilled = [], [], [0, 0]
    for task in (*(task for task in frame.tasks if task.die == die), None):
        if task and task.queue == Queue.FETCH:
            fetches.append(task)
        elif task and task.queue == Queue.SPILL:
            spilled[-1] += task.words
        elif not task or task.queue == Queue.COMPUTE:
            if words := sum(fetch.words for fetch in fetches):
                # One band is spilled while the next is computed and the one after is fetched.
                loads.append(Load(fetches, task, (words + min(words, spilled[-2])) * WORD_BYTES))
            fetches = []
            spilled.append(0)
    return loads


def _occupancy(frame: FrameTasks, die: int, computes: Sequence[Task]) -> np.ndarray:
    """The words in use during each compute task, if no load came early."""
    positions = [task.position for task in computes]
    words = np.zeros(len(computes), int)
    for ring in (ring for ring in frame.rings if ring.die == die):
        places = [access.task.position for access in ring.writes + ring.reads]
        first, last = np.searchsorted(positions, [min(places), max(places)])
        is_received = ring.writes[0].task.queue == Queue.SEND
        words[max(first - is_received, 0) : last + 1] += ring.words
    return words


def limit_lookahead(frame: FrameTasks, die: int, room: int) -> None:
    """Makes each load wait for the task that leaves room for it. Needs the rings' depths."""
    computes = frame.queue(die, Queue.COMPUTE)
    index = {task: at for at, task in enumerate(computes)}
    occupancy, bound = _occupancy(frame, die, computes), 0
    for load in _loads(frame, die):
        rings = (ring for fetch in load.fetches for ring in fetch.rings.values())
        words = sum(ring.words for ring in rings if ring.writes[0].task in load.fetches)
        first = index[load.user] if load.user else len(computes)
        while first > bound and occupancy[first - 1] + words <= room:
            first -= 1
            occupancy[first] += words
        if first > bound:
            bound = first
            load.fetches[0].dependencies.append(Dependency(computes[first - 1]))


def _done(tasks: Sequence[Task], spans: dict[Task, Span]) -> int:
    """When the compute tasks that these wait for have ended, also those behind a spill."""
    awaited = [d.task for task in tasks for d in task.dependencies if not d.frames_back]
    spills = [task for task in awaited if task.queue == Queue.SPILL]
    ends = [spans[task].done for task in awaited if task in spans]
    return max([*ends, _done(spills, spans) if spills else 0])


def _timed(frame: FrameTasks, die: int, port: ExternalPort) -> DieLoads:
    """Runs every load as early as it can, which shows where the port holds the layers up."""
    loads, spans = _loads(frame, die), dict[Task, Span]()
    before = {load.user: load for load in loads}
    previous, earliest, port_free = NEVER_RAN, 0, 0
    for task in (*frame.queue(die, Queue.COMPUTE), None):
        arrival = lead = 0
        if load := before.get(task):
            freed = _done(load.fetches, spans) if task else previous.issue
            load.earliest = earliest = max(earliest, freed)
            load.soonest = max(earliest, port_free)
            port_free = load.soonest + port.cycles(load.size)
            load.needed = arrival = port_free + port.latency + load.margin(port)
        if task and task.operation:
            if load and any(fetch.is_constants for fetch in load.fetches):
                cycles = task.operation.cycles(len(task.rows))
                lead = cycles.plan + cycles.prefetch
            span = next_span(task, previous, max(arrival + lead, _done([task], spans)))
            if load:
                spare = SPARE_CYCLES + ceil(SPARE_SHARE * (span.issue - previous.issue))
                load.needed = max(arrival, span.issue - lead - spare)
            previous = spans[task] = span
    for load, following in zip(loads[-2::-1], loads[::-1], strict=False):
        load.needed = min(load.needed, following.needed)
    return DieLoads(port, loads, spans)


def time_loads(frame: FrameTasks, die: int, place: Placer) -> DieLoads:
    """Places the die's loads, and tells each fetch when the OASM program releases it."""
    timed = _timed(frame, die, frame.port)
    computes = list(timed.spans)
    issues = [span.issue for span in timed.spans.values()]
    for load, start in zip(timed.loads, place(die, timed), strict=True):
        load.start = start
        # The program starts again once the frame before has issued its last task.
        at = int(np.searchsorted(issues, start, "right")) - 1
        release = Release(computes[at], at < 0, start - (issues[at] if at >= 0 else 0))
        for fetch in load.fetches:
            fetch.release = release
    return timed


def head_starts(timed: DieLoads) -> dict[Task, int]:
    """How much sooner each fetch of constants would start if it waited only for the port."""
    sooner, port_free = dict[Task, int](), 0
    for load in timed.loads:
        is_constant = all(fetch.is_constants for fetch in load.fetches)
        start = port_free if is_constant else load.soonest
        port_free = start + timed.port.cycles(load.size)
        sooner |= {fetch: load.start - start for fetch in load.fetches if fetch.is_constants}
    return sooner


def peak_words(
    rings: Iterable[Ring], spans: Mapping[Task, Span], sooner: Mapping[Task, int]
) -> int:
    """The most that these buffers hold at once in a predicted frame, with some tasks `sooner`."""
    changes = []
    for ring in rings:
        start = min(spans[task].issue - sooner.get(task, 0) for task, _ in ring.writes)
        end = max(spans[task].release for task, _ in ring.local_accesses)
        changes += [(start, ring.words), (end, -ring.words)]
    return max(accumulate(change for _, change in sorted(changes)), default=0)
