"""Gives constants and rings their SRAM addresses."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from quadring.lower import Operation, Stored
from quadring.schedule.tasks import Ring
from quadring.spec.machine import WORD_BYTES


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


class _Block(NamedTuple):
    start: int
    stop: int
    born: float
    dies: float


def _lifetime(ring: Ring, share: bool) -> tuple[float, float]:
    if not (share and ring.is_private):
        return float("-inf"), float("inf")
    positions = [access.task.position for access in ring.writes + ring.reads]
    return min(positions), max(positions)


def allocate(operations: Iterable[Operation], rings: Iterable[Ring], share: bool) -> MemoryMap:
    """Equal constants are stored once. Rings that are never alive together may `share` words."""
    constants: dict[bytes, int] = {}
    first_free = 0
    for operation in operations:
        for words in operation.constants:
            if words not in constants:
                constants[words] = first_free
                first_free += len(words) // WORD_BYTES

    addresses: dict[Ring, int] = {}
    blocks: list[_Block] = []
    for ring in sorted(rings, key=lambda ring: (ring.is_private, -ring.words)):
        born, dies = _lifetime(ring, share)
        address = first_free
        for block in sorted(b for b in blocks if b.born <= dies and born <= b.dies):
            if address + ring.words <= block.start:
                break
            address = max(address, block.stop)
        addresses[ring] = address
        blocks.append(_Block(address, address + ring.words, born, dies))
    return MemoryMap(b"".join(constants), constants, addresses)
