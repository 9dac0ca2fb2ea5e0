"""The timing model's links, which the sends of several dies share."""

from bisect import bisect_right

from quadring.schedule.tasks import Task
from quadring.spec.packet import PACKET_WORDS

HOP_CYCLES = 27
# A packet's header, trailer and commit, and the least time in which a receiver checks one.
PACKET_CYCLES = 9
SHORTEST_PACKET_CYCLES = 20


def packet_words(task: Task) -> int:
    """In the send's longest packet. Each group has packets of its own."""
    return min(task.words // len(task.groups), PACKET_WORDS) if task.words else 0


def link_cycles(task: Task) -> int:
    """For which a send or a grant holds each link that it crosses."""
    full, rest = divmod(task.words // len(task.groups), PACKET_WORDS) if task.words else (0, 0)
    last = max(rest + PACKET_CYCLES, SHORTEST_PACKET_CYCLES) if rest else 0
    return len(task.groups) * (full * (PACKET_WORDS + PACKET_CYCLES) + last)


class Link:
    """Packets take turns, so a later booking fills the gaps between earlier ones."""

    def __init__(self) -> None:
        self._starts: list[int] = []
        self._stops: list[int] = []

    def book(self, start: int, cycles: int) -> int:
        """Takes the first free `cycles` from `start` on, and gives their end."""
        first = last = bisect_right(self._stops, start)
        stop = start + cycles
        while last < len(self._starts) and self._starts[last] <= stop:
            stop += self._stops[last] - max(self._starts[last], start)
            last += 1
        self._starts[first:last] = [min([start, *self._starts[first:last]])]
        self._stops[first:last] = [stop]
        return stop
