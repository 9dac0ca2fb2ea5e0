"""Gives constants and rings their SRAM addresses."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import NamedTuple

from quadring.lower import Operation, Stored
from quadring.schedule.tasks import Ring, Task
from quadring.schedule.timeline import Span
from quadring.spec.machine import WORD_BYTES
from quadring.spec.uop import Queue

# A load may start this much before its words are free, and wait, rather than take others.
LOAD_TOLERANCE_CYCLES = 200


@dataclass(frozen=True)
class MemoryMap:
    """One die's SRAM: `image` from address 0, then the rings."""

    image: bytes
    constants: dict[bytes, int]
    rings: dict[Ring, int]
    delay: float = 0  # an estimate of the cycles that rings wait for one another's words

    def of_constant(self, words: bytes) -> int:
        return self.constants[words]

    def of_ring(self, stored: Stored) -> int:
        return next(address for ring, address in self.rings.items() if ring.stored is stored)

    @cached_property
    def numbers(self) -> dict[Ring, int]:
        """By which the manifest and the static check know the rings."""
        return {ring: number for number, ring in enumerate(self.rings)}

    @property
    def words(self) -> int:
        ends = (address + ring.words for ring, address in self.rings.items())
        return max(ends, default=len(self.image) // WORD_BYTES)


class Lifetime(NamedTuple):
    """When a ring is in use: by places in the frame order, and by cycles of an ideal frame.

    Sharing words is safe if the places allow it. The cycles say whether it also costs no wait.
    They matter only where an engine other than the compute engine writes first, or reads last.
    """

    first: float
    last: float
    start: float = 0
    end: float = 0
    free_from: float = inf
    busy_until: float = -inf

    def overrun(self, other: "Lifetime", later_by: float = 0) -> float:
        """By how many cycles it lasts into the other, if that comes `later_by` more."""
        ends = (self.end - other.free_from, self.busy_until - other.start)
        return max(max(ends) - later_by, 0)

    def meets(self, other: "Lifetime", period: float) -> bool:
        return self.delay(other, period) > 0

    def delay(self, other: "Lifetime", period: float) -> float:
        """How long the later one would wait if the two shared words. Unsafe is for ever."""
        early, late = (self, other) if self.first < other.first else (other, self)
        if early.last >= late.first:
            return inf
        return early.overrun(late) + late.overrun(early, later_by=period)


FOREVER = Lifetime(-inf, inf)


def places_of(ring: Ring) -> Lifetime:
    positions = [access.task.position for access in ring.writes + ring.reads]
    return Lifetime(min(positions), max(positions))


def timed_lifetime(ring: Ring, spans: Mapping[Task, Span], margin: float) -> Lifetime:
    """`margin` is the time that it leaves for a grant to arrive, and for dies to drift apart."""
    starts = [(spans[task].issue, task.queue) for task, _ in ring.writes]
    # The die's own program releases a fetch, so that needs no grant, and cannot drift far.
    early = [
        time + LOAD_TOLERANCE_CYCLES if queue == Queue.FETCH else time - margin
        for time, queue in starts
        if queue != Queue.COMPUTE
    ]
    ends = [(spans[task].done, task.queue == Queue.COMPUTE) for task, _ in ring.local_accesses]
    return places_of(ring)._replace(
        start=min(starts)[0],
        end=max(ends)[0],
        free_from=min(early, default=inf),
        busy_until=max((time + margin for time, computes in ends if not computes), default=-inf),
    )


class _Block(NamedTuple):
    start: int
    stop: int
    lifetime: Lifetime


def _first_fit(blocks: Iterable[_Block], first_free: int, size: int) -> int:
    address = first_free
    for start, stop, _ in sorted(blocks):
        if address + size <= start:
            break
        address = max(address, stop)
    return address


def _least_delay(
    clashing: Sequence[_Block], lifetime: Lifetime, period: float, words: range, size: int
) -> tuple[float, int] | None:
    """The least wait for which a ring can safely lie within `words`, and its address then."""
    edges = (edge for block in clashing for edge in (block.stop, block.start - size))
    delays = [(block, lifetime.delay(block.lifetime, period)) for block in clashing]

    def delay(address: int) -> float:
        return sum(cycles for b, cycles in delays if b.start < address + size and address < b.stop)

    last = words.stop - size
    choices = [(delay(at), at) for at in {words.start, last, *edges} if words.start <= at <= last]
    return min((choice for choice in choices if choice[0] < inf), default=None)


def allocate(
    operations: Iterable[Operation],
    lifetimes: Mapping[Ring, Lifetime],
    period: float = 0,
    squeeze_into: int | None = None,
    weight: Callable[[Ring], float] = lambda ring: ring.words,
) -> MemoryMap:
    """Equal constants are stored once. Rings that are never alive together share words.

    A ring that would end beyond `squeeze_into` shares words at the cost of a wait, if that is safe.
    Rings of more `weight` choose first.
    """
    constants: dict[bytes, int] = {}
    first_free = 0
    for operation in operations:
        for words in operation.constants:
            if words not in constants:
                constants[words] = first_free
                first_free += len(words) // WORD_BYTES

    addresses: dict[Ring, int] = {}
    blocks: list[_Block] = []
    delay = 0.0
    for ring in sorted(lifetimes, key=lambda ring: (lifetimes[ring] != FOREVER, -weight(ring))):
        lifetime, size = lifetimes[ring], ring.words
        clashing = [block for block in blocks if lifetime.meets(block.lifetime, period)]
        address = _first_fit(clashing, first_free, size)
        if squeeze_into and address + size > squeeze_into:
            room = range(first_free, squeeze_into)
            if squeezed := _least_delay(clashing, lifetime, period, room, size):
                address, delay = squeezed[1], delay + squeezed[0]
        addresses[ring] = address
        blocks.append(_Block(address, address + size, lifetime))
    return MemoryMap(b"".join(constants), constants, addresses, delay)
