"""Times the release of a die's compute UOPs from the predicted schedule.

A UOP that waits for another queue may start at any time, so its issue begins a new epoch. Between
two such UOPs only the die's own work counts, and a UOP is late if it trails its predicted cycle by
more than the slack.
"""

from collections import defaultdict
from collections.abc import Sequence

from quadring.schedule import DoesNotFitError
from quadring.schedule.tasks import Task
from quadring.schedule.timeline import unhindered
from quadring.spec.oasm import Csr
from quadring.timing.events import Epoch, Event, frame_loop

SLACK_CYCLES = 256
SLACK_SHARE = 0.1


def _slack(cycle: int) -> int:
    return SLACK_CYCLES + int(SLACK_SHARE * cycle)


class _Timetable:
    """Collects epochs. It is told totals of UOPs, and writes the increments."""

    def __init__(self) -> None:
        self.epochs: list[Epoch] = []
        self._open: list[Event] = []
        self._totals: dict[Csr, int] = defaultdict(int)

    def reach(self, cycle: int, count: Csr, total: int) -> None:
        self._open.append(Event(cycle, count, total))

    def _increment(self, count: Csr, total: int) -> int:
        increment, self._totals[count] = total - self._totals[count], total
        return increment

    def close_epoch(self, issued: int) -> None:
        """Deadlines after the epoch's last release are dropped: they would delay the next epoch."""
        end = max((event.cycle for event in self._open if event.csr == Csr.PLAY), default=0)
        events = tuple(
            Event(cycle, count, self._increment(count, total))
            for cycle, count, total in self._open
            if cycle <= end
        )
        self.epochs.append(Epoch(events, self._increment(Csr.AWAIT, issued)))
        self._open = []


def release_epochs(tasks: Sequence[Task], group_size: int) -> list[Epoch]:
    """One compute queue's UOPs, released `group_size` at a time."""
    if not tasks:
        return []
    spans = unhindered(tasks)
    timetable, origin = _Timetable(), 0
    for first in range(0, len(tasks), group_size):
        group = tasks[first : first + group_size]
        operation = group[0].operation
        assert operation is not None
        start = spans[group[0]].issue - origin
        play = max(start - _slack(start), 0)
        cycles = operation.cycles(len(group[0].rows))
        load = max(play - cycles.plan - cycles.prefetch, 0)
        timetable.reach(load, Csr.LOAD, first + len(group))
        timetable.reach(play, Csr.PLAY, first + len(group))

        # A frame's first UOP also waits for the frame before it.
        hindered = [
            index
            for index, task in enumerate(group, first)
            if index == 0 or any(other.engine != task.engine for other, *_ in task.dependencies)
        ]
        if first not in hindered:
            timetable.reach(start + _slack(start), Csr.DUE, first + 1)
        if hindered:
            timetable.close_epoch(hindered[-1] + 1)
            origin = spans[tasks[hindered[-1]]].issue

    # Each pass of the loop must add a whole frame's UOPs to every count.
    timetable.close_epoch(len(tasks))
    timetable.reach(0, Csr.DUE, len(tasks))
    timetable.close_epoch(len(tasks))
    return timetable.epochs


def release_program(die: int, tasks: Sequence[Task], capacity: int) -> list[int]:
    """The finest grouping that fits in `capacity` words."""
    group_size = 1
    while len(words := frame_loop(release_epochs(tasks, group_size))) > capacity:
        if group_size >= len(tasks):
            raise DoesNotFitError(die, "oasm_words", len(words), capacity)
        group_size += 1 + group_size // 4
    return words
