"""A die's AXI4 port to external memory. docs/external-port.md describes it."""

from dataclasses import dataclass

from quadring.errors import QuadringError
from quadring.spec.machine import WORD_BYTES

BURST_WORDS = 16
BURSTS_IN_FLIGHT = 16
# No burst crosses a multiple of 4 KB, which is this many words.
PAGE_WORDS = 4096 // WORD_BYTES
# A word each way.
MAX_BYTES_PER_CYCLE = 2 * WORD_BYTES
MIN_BYTES_PER_CYCLE = 1 / 16
MAX_LATENCY = 10_000


@dataclass(frozen=True)
class ExternalPort:
    """The speed of the memory behind one die's port.

    Attributes:
        bytes_per_cycle: What reads and writes may move together. Each moves at most 16.
        latency: Cycles from a read's address to its first word, and from a write's last word to
            its response.
    """

    bytes_per_cycle: float = 8
    latency: int = 100

    def __post_init__(self) -> None:
        if not MIN_BYTES_PER_CYCLE <= self.bytes_per_cycle <= MAX_BYTES_PER_CYCLE:
            raise QuadringError(
                f"The external memory's bandwidth is {self.bytes_per_cycle} bytes per cycle; "
                f"choose {MIN_BYTES_PER_CYCLE} to {MAX_BYTES_PER_CYCLE}."
            )
        if not 1 <= self.latency <= MAX_LATENCY or self.latency % 1:
            raise QuadringError(
                f"The external memory's latency is {self.latency} cycles; "
                f"choose a whole number from 1 to {MAX_LATENCY:,}."
            )
