"""Pass 3: moves each load as late as its play allows, then gives every event its cycles."""

from bisect import bisect_right, insort

from quadring.timing.events import EDGES, SETUP, DieEpochs, Epoch, Event
from quadring.timing.morphism import Op


def loads_and_plays(epochs: list[Epoch]) -> tuple[list[Event], list[Event]]:
    """The n-th load is for the n-th play."""
    events = [event for epoch in epochs for event in epoch.events]
    return [e for e in events if e.op == Op.LOAD], [e for e in events if e.op == Op.PLAY]


def _delay_loads(epochs: list[Epoch]) -> None:
    following: Event | None = None
    for load, play in reversed(list(zip(*loads_and_plays(epochs), strict=False))):
        latest = play.cycle - load.atoms[0].slack
        if following and following.epoch == load.epoch:
            latest = min(latest, following.cycle)
        if play.epoch == load.epoch and (delay := latest - load.busy - load.cycle) > 0:
            load.cycle, load.offset = load.cycle + delay, load.offset + delay
        following = load


class _IssueSlots:
    """The sequencer issues one word a cycle."""

    def __init__(self) -> None:
        self._taken: list[tuple[int, int]] = []

    def take(self, event: Event, start: int) -> None:
        event.start = start
        if event.cost:
            insort(self._taken, (start, start + event.cost))

    def latest(self, event: Event, end: int) -> None:
        for start, stop in reversed(self._taken):
            if start < end and end - event.cost < stop:
                end = start
        self.take(event, end - event.cost)

    def earliest(self, event: Event, begin: int) -> None:
        for start, stop in self._taken[max(bisect_right(self._taken, (begin, begin)) - 1, 0) :]:
            if start >= begin + event.cost:
                break
            begin = max(begin, stop)
        self.take(event, begin)


def _assign_slots(epoch: Epoch) -> None:
    slots = _IssueSlots()
    # A load goes before a play of the same cycle, wherever it was moved from.
    events = sorted(epoch.events, key=lambda event: (event.offset, event.op != Op.LOAD))
    for event in events:
        if event.op in EDGES:
            slots.take(event, event.offset - event.cost + 1)
    for event in reversed(events):
        if event.op in SETUP:
            slots.latest(event, event.offset)
    begin = 0
    for event in events:
        if event.op not in EDGES + SETUP:
            slots.earliest(event, max(event.offset, begin))
            begin = event.start + event.cost if event.cost else begin
    epoch.events.sort(key=lambda event: event.start)


def place(dies: DieEpochs) -> None:
    for epochs in dies.values():
        _delay_loads(epochs)
        for epoch in epochs:
            _assign_slots(epoch)
