"""Turns flat lists of timed events into a die's per-frame loop."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from quadring.spec.oasm import SHORTEST_TIMER, Csr, Wake
from quadring.timing.instructions import BYTE_MAX, add, chi, clo, nop, set_bits

_WAKE_SOURCES = 1 << Wake.TIMER | 1 << Wake.ISSUED


class Event(NamedTuple):
    """At `cycle` of its epoch, raise the count `LOAD`, `PLAY` or `DUE` by `uops`."""

    cycle: int
    csr: Csr
    uops: int


@dataclass(frozen=True)
class Epoch:
    """Events with one time base. The next epoch starts when `awaited` more UOPs have issued."""

    events: tuple[Event, ...]
    awaited: int = 0


def wait(cycles: int) -> list[int]:
    """Words that take exactly this many cycles."""
    if cycles <= SHORTEST_TIMER:
        return [nop()] * cycles
    # CHI takes a cycle before the countdown starts.
    timer = [chi(Csr.TIM, cycles - 1), clo(Csr.TIM, cycles - 1)]
    return [*timer, set_bits(Csr.RSM, _WAKE_SOURCES, 1 << Wake.TIMER, "H")]


def _raise(count: Csr, uops: int) -> list[int]:
    return [add(count, min(left, BYTE_MAX)) for left in range(uops, 0, -BYTE_MAX)]


def frame_loop(epochs: Sequence[Epoch]) -> list[int]:
    """Events that fall on one cycle follow one another, in the order given."""
    if not epochs:
        return [nop("H")]
    words: list[int] = []
    for epoch in epochs:
        now = 0
        for event in sorted(epoch.events, key=lambda event: event.cycle):
            raising = _raise(event.csr, event.uops)
            words += wait(max(event.cycle - now, 0)) + raising
            now = max(now, event.cycle) + len(raising)
        if epoch.awaited:
            words += _raise(Csr.AWAIT, epoch.awaited)
            words.append(set_bits(Csr.RSM, _WAKE_SOURCES, 1 << Wake.ISSUED, "H"))
    return [*words, clo(Csr.PTR, 0, "P")]
