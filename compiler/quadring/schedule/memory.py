"""Gives constants and rings their SRAM addresses."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from quadring.lower import Operation, Stored
from quadring.schedule.tasks import Ring, Task
from quadring.schedule.timeline import Span
from quadring.spec.machine import WORD_BYTES
from quadring.spec.uop import Queue


@dataclass(frozen=True)
class MemoryMap:
    """One die's SRAM: `image` from address 0, then the rings."""

    image: bytes
    constants: dict[bytes, int]
    rings: dict[Ring, int]

    def of_constant(self, words: bytes) -> int:
        return self.constants[words]

    def of_ring(self, stored: Stored) -> int:
        return next(address for ring, address in self.rings.items() if ring.stored is stored)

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

    def ends_before(self, other: "Lifetime", later_by: float = 0) -> bool:
        return self.end <= other.free_from + later_by and self.busy_until <= other.start + later_by

    def meets(self, other: "Lifetime", period: float) -> bool:
        early, late = (self, other) if self.first < other.first else (other, self)
        is_apart = early.last < late.first and early.ends_before(late)
        return not (is_apart and late.ends_before(early, later_by=period))


FOREVER = Lifetime(-inf, inf)


def places_of(ring: Ring) -> Lifetime:
    positions = [access.task.position for access in ring.writes + ring.reads]
    return Lifetime(min(positions), max(positions))


def timed_lifetime(ring: Ring, spans: Mapping[Task, Span], margin: float) -> Lifetime:
    """`margin` is the time that it leaves for a grant to arrive, and for dies to drift apart."""
    starts = [(spans[task].issue, task.queue == Queue.COMPUTE) for task, _ in ring.writes]
    ends = [(spans[task].done, task.queue == Queue.COMPUTE) for task, _ in ring.local_accesses]
    return places_of(ring)._replace(
        start=min(starts)[0],
        end=max(ends)[0],
        free_from=min((time - margin for time, computes in starts if not computes), default=inf),
        busy_until=max((time + margin for time, computes in ends if not computes), default=-inf),
    )


def allocate(
    operations: Iterable[Operation], lifetimes: Mapping[Ring, Lifetime], period: float = 0
) -> MemoryMap:
    """Equal constants are stored once. Rings that are never alive together share words."""
    constants: dict[bytes, int] = {}
    first_free = 0
    for operation in operations:
        for words in operation.constants:
            if words not in constants:
                constants[words] = first_free
                first_free += len(words) // WORD_BYTES

    addresses: dict[Ring, int] = {}
    blocks: list[tuple[int, int, Lifetime]] = []
    for ring in sorted(lifetimes, key=lambda ring: (lifetimes[ring] != FOREVER, -ring.words)):
        lifetime, address, size = lifetimes[ring], first_free, ring.words
        for start, stop, _ in sorted(block for block in blocks if lifetime.meets(block[2], period)):
            if address + size <= start:
                break
            address = max(address, stop)
        addresses[ring] = address
        blocks.append((address, address + size, lifetime))
    return MemoryMap(b"".join(constants), constants, addresses)
