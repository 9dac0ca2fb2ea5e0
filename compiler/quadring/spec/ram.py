"""Every RAM on a die. A test compares this list with the elaborated RTL."""

from quadring.spec.camera import MAX_SENSOR, PAIR_BYTES, STORED_LINES
from quadring.spec.compute import TABLE_ENTRY
from quadring.spec.kernels import CANDIDATE, MAX_KEPT, MAX_QUERIES
from quadring.spec.machine import (
    BLOCK_PIXELS,
    FOLD_PAIRS,
    FRAME_BITS,
    LANES,
    LAYER_TAGS,
    LINE_WORDS,
    ROW_BITS,
    TABLE_SEGMENTS,
    WORD_BITS,
    Machine,
)
from quadring.spec.memory import DESCRIPTOR
from quadring.spec.oasm import TCS_WORDS
from quadring.spec.packet import FLIT, PACKET_WORDS, VC_SLOTS, VCS
from quadring.spec.uop import STAMP, UOP_BITS
from quadring.spec.wires import REPLAY_FLITS


def ram_bits(machine: Machine) -> dict[str, int]:
    """Bits of `sync_ram` on one die, by use."""
    return {
        "tensor SRAM": machine.sram_words * WORD_BITS,
        "UOPs": machine.uops * UOP_BITS,
        "descriptors": machine.descriptors * (2 * DESCRIPTOR.width + FRAME_BITS + ROW_BITS),
        "sync counters": machine.sync_counters * STAMP.width,
        "OASM program": machine.oasm_words * 32,
        "OASM registers": 2 * TCS_WORDS * 32,
        "activation tables": LANES * 2 * TABLE_SEGMENTS * TABLE_ENTRY.width,
        "accumulators and their FIFO": 2 * BLOCK_PIXELS * LANES * 32,
        "line buffer": LINE_WORDS * 2 * LANES * 9,
        "input fold": FOLD_PAIRS * WORD_BITS // 2,
        "camera lines": STORED_LINES * MAX_SENSOR[0] // 2 * PAIR_BYTES * 8,
        "softmax": MAX_QUERIES * 32,
        "top-k heap": (MAX_KEPT + 1) * CANDIDATE.width,
        "profile": LAYER_TAGS * 64,
        "packet buffers": (2 + 2 * VCS * VC_SLOTS) * PACKET_WORDS * WORD_BITS,
        "flits to retry and to pass on": 2 * REPLAY_FLITS * FLIT.width,
    }


def ram_bytes(machine: Machine) -> int:
    return -(-sum(ram_bits(machine).values()) // 8)
