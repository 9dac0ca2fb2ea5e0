"""How the host reads a die's RAMs back, and how those RAMs report damage."""

from enum import IntEnum

from quadring.spec.layout import Field, layout
from quadring.spec.machine import ADDRESS_BITS

SRAM_CHECK_BITS = 9


class Ram(IntEnum):
    """A die's RAMs. Where there are several of a kind, the others have the numbers that follow."""

    SRAM = 0
    UOP = 1
    DESCRIPTOR = 2
    OASM = 3
    RING_ORIGINS = 4
    SYNC_COUNTERS = 5
    OASM_REGISTERS = 6
    PROFILE = 8
    ACCUMULATORS = 9
    SUMS = 10
    LINE_BUFFER = 11
    SOFTMAX = 12
    HEAP = 13
    INPUT_FOLD = 15
    TABLES = 16
    CAMERA_LINES = 32
    PACKETS_TO_SEND = 36
    PACKETS_TO_DELIVER = 37
    PACKETS_TO_FORWARD = 38
    PATCH_ROW = 39
    NORM = 48


RAM_BITS = max(Ram).bit_length()

READ_POINTER = layout(
    "read_pointer",
    "The `READ_POINTER` register.",
    Field("entry", ADDRESS_BITS, "the entry to read"),
    Field("ram", RAM_BITS, "see `Ram`"),
    Field("word", 4, "which 32 bits of the entry, from the lowest"),
)

RAM_REQUEST = layout(
    "ram_request",
    "Asks all of a stopped die's RAMs for a word. Only the one that it names answers.",
    Field("pointer", READ_POINTER, "the word; it holds until the answer has come"),
    Field("valid", 1, "high for one cycle"),
)

RAM_RESPONSE = layout(
    "ram_response",
    "What a RAM has to say. It is otherwise zero, so the responses of several are ORed.",
    Field("data", 32, "the word that was asked for"),
    Field("found", 1, "`data` is an answer"),
    Field("last", 1, "that is the entry's last word"),
    Field("lost_data", 1, "the die has read a damaged word, which a flush will replace"),
    Field("lost_bundle", 1, "the die has read a damaged word that came from the bundle"),
)

ENUMS = (Ram,)
CONSTANTS = {
    "SramCheckBits": (SRAM_CHECK_BITS, "check bits beside each word of the tensor SRAM"),
    "RamBits": (RAM_BITS, "bits in a `Ram`"),
}
LAYOUTS = (READ_POINTER, RAM_REQUEST, RAM_RESPONSE)
