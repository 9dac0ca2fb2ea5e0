"""A die's loads from external memory as a morphism, and which of them have a deadline."""

from collections.abc import Iterator, Sequence, Set
from math import inf

from quadring.schedule.loads import DieLoads, Load
from quadring.schedule.tasks import FrameTasks, Task
from quadring.spec.machine import WORD_BYTES
from quadring.spec.uop import Queue
from quadring.timing.compiler import compile_to_oasm_calls
from quadring.timing.morphism import Morphism, Op, in_order
from quadring.timing.operations import load_external, loaded
from quadring.timing.slack import slack


def load_lane(die: int, timed: DieLoads, with_deadline: Set[int] = frozenset()) -> Morphism:
    """Each load is written where its buffers come free. `with_deadline` numbers some of them."""
    parts = []
    for number, load in enumerate(timed.loads):
        count, margin = len(load.fetches), load.margin(timed.port)
        start = load_external(die, load.size, uops=count, port=timed.port, slack=margin)
        use = loaded(die, counts_miss=number in with_deadline)
        parts += [(load.earliest, start), (load.needed, use)]
    return in_order(parts)


def place_loads(die: int, timed: DieLoads) -> list[int]:
    """The cycles that pass 3 gives the loads, once pass 4 has found them serial and on time."""
    events = compile_to_oasm_calls(load_lane(die, timed), return_events=True)[die]
    return [event.cycle for event in events if event.op == Op.FETCH]


def _spill_times(frame: FrameTasks, die: int, timed: DieLoads) -> Iterator[tuple[float, float]]:
    """From when a spill may use the port until it is surely over, at half of the bandwidth."""
    made = end = 0
    for task in (task for task in frame.tasks if task.die == die):
        if task in timed.spans:
            made = timed.spans[task].done
        elif task.queue == Queue.SPILL and task.stored:
            if task.rings[task.stored].writes[0].task.queue == Queue.INPUT:
                yield 0, inf  # the next frame's input comes when it likes
            cycles = 2 * timed.port.cycles(task.words * WORD_BYTES) + timed.port.latency
            end = max(end, made + slack(0)) + cycles
            yield made - slack(0), end


def punctual_loads(
    frame: FrameTasks, die: int, timed: DieLoads, hindered: Sequence[Task], awaited: Sequence[Task]
) -> list[int]:
    """The numbers of the loads that only a slow memory can make late.

    The program waits for the issue of each `awaited` task. A `hindered` one may start at any time.
    """
    spans, spills = timed.spans, list(_spill_times(frame, die, timed))

    def is_on_its_own(load: Load, opener: Task) -> bool:
        origin = spans[opener].issue
        unsure = next((task for task in hindered if task.position > opener.position), None)
        for task, frames_back, _ in (d for fetch in load.fetches for d in fetch.dependencies):
            if task not in spans:
                return False
            if not frames_back:
                late = spans[task].done + slack(max(spans[task].done - origin, 0))
                if late > load.start or (unsure and task.position >= unsure.position):
                    return False
        return not any(start < load.needed and load.start < end for start, end in spills)

    # The fetch queue runs in order, so a doubtful load holds up those behind it. The doubt ends
    # once the program has seen a task issue that waited for that load, or for a later one.
    punctual, in_doubt_until = [], inf
    for number, load in enumerate(timed.loads):
        opener = next((task for task in reversed(awaited) if spans[task].issue <= load.start), None)
        if not (opener and is_on_its_own(load, opener)):
            in_doubt_until = inf
        elif opener.position >= in_doubt_until:
            punctual.append(number)
        if load.user and set(load.fetches[-1].rings.values()) <= set(load.user.rings.values()):
            in_doubt_until = min(in_doubt_until, load.user.position)
    return punctual
