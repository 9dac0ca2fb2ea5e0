"""A die's AXI4 port to external memory. docs/external-port.md describes it."""

from dataclasses import dataclass
from math import ceil
from typing import Self

from quadring.errors import QuadringError
from quadring.spec.layout import Field, layout
from quadring.spec.machine import ADDRESS_BITS, EXTERNAL_ADDRESS_BITS, WORD_BITS, WORD_BYTES

# A burst also ends at each multiple of this many external words, and where its ring buffer wraps.
BURST_WORDS = 16
BURSTS_IN_FLIGHT = 16
# No burst crosses a multiple of 4 KB, which is this many words.
PAGE_WORDS = 4096 // WORD_BYTES
_PAGE_BITS = EXTERNAL_ADDRESS_BITS - (PAGE_WORDS - 1).bit_length()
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

    @classmethod
    def given(cls, bytes_per_cycle: float | None, latency: int | None) -> Self | None:
        """With the default for whichever is None, or None if both are."""
        if bytes_per_cycle is None and latency is None:
            return None
        return cls(
            cls.bytes_per_cycle if bytes_per_cycle is None else bytes_per_cycle,
            cls.latency if latency is None else latency,
        )

    def cycles(self, size: int) -> int:
        """For which a transfer of `size` bytes holds the port."""
        return ceil(size / min(self.bytes_per_cycle, WORD_BYTES))


BURST = layout(
    "burst",
    "Words that are consecutive both in the SRAM and in the external memory.",
    Field("sram", ADDRESS_BITS, "the first one's address in the SRAM"),
    Field("external", EXTERNAL_ADDRESS_BITS, "its address on the bus, in words"),
    Field("length", (BURST_WORDS - 1).bit_length(), "the number of words, less one"),
    Field("last", 1, "the UOP ends with this burst"),
)

BURST_BOUNDS = layout(
    "burst_bounds",
    "The words that a burst may touch.",
    Field("sram_first", ADDRESS_BITS, "the lowest in the SRAM"),
    Field("sram_limit", ADDRESS_BITS + 1, "the first beyond"),
    Field("external_first", EXTERNAL_ADDRESS_BITS, "the lowest in the external memory"),
    Field("external_limit", EXTERNAL_ADDRESS_BITS, "the first beyond"),
    Field("base_page", _PAGE_BITS, "as in `external_base`"),
)

EXTERNAL_BASE = layout(
    "external_base",
    "The `EXTERNAL_BASE` register, which is a byte address. An unaligned one is refused.",
    Field("offset", 32 - _PAGE_BITS, "zero"),
    Field("page", _PAGE_BITS, "the page of 4 KB that starts with external word 0"),
)

EXTERNAL_SIZE = layout(
    "external_size",
    "The `EXTERNAL_CONSTANTS` and `EXTERNAL_WORDS` registers.",
    Field("words", EXTERNAL_ADDRESS_BITS, "words from `EXTERNAL_BASE`"),
)

EXTERNAL_TIMEOUT = layout(
    "external_timeout",
    "The `EXTERNAL_TIMEOUT` register.",
    Field("cycles", 24, "die cycles in a row that the memory may keep an engine waiting"),
)

EXTERNAL_STATE = layout(
    "external_state",
    "The `EXTERNAL_STATE` register.",
    Field("present", 1, "the die has a port to external memory"),
    Field("busy", 1, "a fetch or a spill is under way, or a burst is open"),
)

EXTERNAL_SETTINGS = layout(
    "external_settings",
    "What the registers tell the external subsystem.",
    Field("base_page", _PAGE_BITS, "as in `external_base`"),
    Field("constants", EXTERNAL_ADDRESS_BITS, "`EXTERNAL_CONSTANTS`"),
    Field("words", EXTERNAL_ADDRESS_BITS, "`EXTERNAL_WORDS`"),
    Field("timeout", EXTERNAL_TIMEOUT.width, "`EXTERNAL_TIMEOUT`"),
)

EXTERNAL_STATUS = layout(
    "external_status",
    "What the external subsystem tells the control subsystem.",
    Field("busy", 1, "as in `external_state`"),
    Field("read_error", 1, "a read was answered with an error"),
    Field("write_error", 1, "a write was"),
    Field("timed_out", 1, "the memory has kept an engine waiting for too long"),
    Field("bad_address", 1, "a UOP has an external word that it may not touch"),
)

AXI_REQUEST = layout(
    "axi_request",
    "The signals of AXI4 that a die drives, less those that never change.",
    Field("arvalid", 1, "ARVALID"),
    Field("araddr", 32, "ARADDR"),
    Field("arlen", 8, "ARLEN"),
    Field("rready", 1, "RREADY"),
    Field("awvalid", 1, "AWVALID"),
    Field("awaddr", 32, "AWADDR"),
    Field("awlen", 8, "AWLEN"),
    Field("wvalid", 1, "WVALID"),
    Field("wdata", WORD_BITS, "WDATA"),
    Field("wstrb", WORD_BYTES, "WSTRB"),
    Field("wlast", 1, "WLAST"),
)

AXI_RESPONSE = layout(
    "axi_response",
    "The signals of AXI4 that the memory drives.",
    Field("arready", 1, "ARREADY"),
    Field("rvalid", 1, "RVALID"),
    Field("rdata", WORD_BITS, "RDATA"),
    Field("rresp", 2, "RRESP"),
    Field("rlast", 1, "RLAST"),
    Field("awready", 1, "AWREADY"),
    Field("wready", 1, "WREADY"),
    Field("bvalid", 1, "BVALID"),
    Field("bresp", 2, "BRESP"),
)

CONSTANTS = {
    "BurstWords": (BURST_WORDS, "words in the longest burst"),
    "BurstBits": (BURST["length"].width, "bits in a burst's `length`"),
    "BurstsInFlight": (BURSTS_IN_FLIGHT, "bursts that may be open in each direction"),
    "AxiSize": (WORD_BYTES.bit_length() - 1, "AxSIZE: a beat is a word"),
    "AxiBurst": (0b01, "AxBURST: incrementing"),
    "AxiCache": (0b0010, "AxCACHE: normal memory, neither cacheable nor bufferable"),
    "AxiProt": (0b010, "AxPROT: unprivileged, non-secure data"),
}
LAYOUTS = (
    BURST,
    BURST_BOUNDS,
    EXTERNAL_BASE,
    EXTERNAL_SIZE,
    EXTERNAL_TIMEOUT,
    EXTERNAL_STATE,
    EXTERNAL_SETTINGS,
    EXTERNAL_STATUS,
    AXI_REQUEST,
    AXI_RESPONSE,
)
