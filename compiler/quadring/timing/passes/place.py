"""Pass 3: moves each load as late as its use allows, then gives every event its cycles."""

from bisect import bisect_right, insort
from collections import deque

from quadring.timing.events import EDGES, SETUP, DieEpochs, Epoch, Event
from quadring.timing.morphism import Op


def loads_and_plays(epochs: list[Epoch]) -> tuple[list[Event], list[Event]]:
    """The n-th load is for the n-th play."""
    events = [event for epoch in epochs for event in epoch.events]
    return [e for e in events if e.op == Op.LOAD], [e for e in events if e.op == Op.PLAY]


def fetches_and_uses(epochs: list[Epoch]) -> tuple[list[Event], list[Event]]:
    """The n-th load from external memory is for the n-th `loaded`."""
    events = [event for epoch in epochs for event in epoch.events]
    return [e for e in events if e.op == Op.FETCH], [e for e in events if e.op == Op.FETCHED]


def _delay_fetches(epochs: list[Epoch]) -> None:
    """A load may cross into a later epoch, whose start says more about when it is needed."""
    origins, following = [epoch.origin for epoch in epochs], None
    for fetch, use in reversed(list(zip(*fetches_and_uses(epochs), strict=False))):
        latest = use.cycle - fetch.atoms[0].slack
        if following:
            latest = min(latest, following.cycle)
        if (cycle := latest - fetch.busy) > fetch.cycle:
            epochs[fetch.epoch].events.remove(fetch)
            fetch.epoch = min(bisect_right(origins, cycle) - 1, use.epoch)
            fetch.cycle, fetch.offset = cycle, cycle - origins[fetch.epoch]
            epochs[fetch.epoch].events.insert(0, fetch)
        following = fetch


def _count_pending(epochs: list[Epoch]) -> None:
    """When a load is needed, only the fetches released after it may still be under way."""
    pending: deque[int] = deque()
    for event in (event for epoch in epochs for event in epoch.events):
        if event.op == Op.FETCH:
            pending.append(event.atoms[0].value)
        elif event.op == Op.FETCHED and pending:
            pending.popleft()
            event.call = event.call._replace(args=(event.atoms[0].value, sum(pending)))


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
        _delay_fetches(epochs)
        for epoch in epochs:
            _assign_slots(epoch)
        _count_pending(epochs)
