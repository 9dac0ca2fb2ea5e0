"""Every RAM on a die. A test compares this list with the elaborated RTL."""

from typing import NamedTuple

from quadring.spec.activity import LAYER_TOTALS
from quadring.spec.camera import MAX_SENSOR, PAIR_BYTES, STORED_LINES
from quadring.spec.compute import TABLE_ENTRY
from quadring.spec.hub import ACCESS_WINDOW
from quadring.spec.kernels import CANDIDATE, MAX_KEPT, MAX_QUERIES
from quadring.spec.machine import (
    ACCUMULATORS,
    BLOCK_PIXELS,
    FOLD_ENTRIES,
    FOLD_PAIRS,
    FRAME_BITS,
    LANES,
    LAYER_TAGS,
    LINE_WORDS,
    PATCH_LANES,
    ROW_BITS,
    TABLE_SEGMENTS,
    WORD_BITS,
    Machine,
)
from quadring.spec.memory import DESCRIPTOR
from quadring.spec.norm import MAX_NORM_PIXELS, NORM_TALLY
from quadring.spec.oasm import TCS_WORDS
from quadring.spec.packet import FLIT, PACKET_WORDS, VC_SLOTS, VCS
from quadring.spec.ram_access import SRAM_CHECK_BITS
from quadring.spec.registers import HOST_REQUEST, HOST_RESPONSE
from quadring.spec.uop import STAMP, UOP_BITS
from quadring.spec.wires import REPLAY_FLITS


class _Words(NamedTuple):
    number: int
    bits: int
    check_bits: int = 1


def _rams(machine: Machine) -> dict[str, list[_Words]]:
    descriptors, camera_pairs = machine.descriptors, STORED_LINES * MAX_SENSOR[0] // 2
    return {
        "tensor SRAM": [_Words(machine.sram_words, WORD_BITS, SRAM_CHECK_BITS)],
        "UOPs": [_Words(machine.uops, UOP_BITS)],
        "descriptors": [
            _Words(2 * descriptors, DESCRIPTOR.width),
            _Words(descriptors, FRAME_BITS + ROW_BITS),
        ],
        "sync counters": [_Words(machine.sync_counters, STAMP.width)],
        "OASM program": [_Words(machine.oasm_words, 32)],
        "OASM registers": [_Words(2 * TCS_WORDS, 32)],
        "activation tables": [_Words(LANES * 2 * TABLE_SEGMENTS, TABLE_ENTRY.width)],
        "accumulators and their FIFO": [_Words(ACCUMULATORS + BLOCK_PIXELS, LANES * 32)],
        "line buffer": [_Words(LINE_WORDS, 2 * LANES * 9)],
        "input fold": [_Words(FOLD_ENTRIES, WORD_BITS)],
        "row above the patches": [_Words(FOLD_PAIRS, 2 * PATCH_LANES * 8)],
        "camera lines": [_Words(camera_pairs, PAIR_BYTES * 8)],
        "softmax": [_Words(MAX_QUERIES, 32)],
        "normaliser": [_Words(MAX_NORM_PIXELS, NORM_TALLY.width)],
        "top-k heap": [_Words(MAX_KEPT + 1, CANDIDATE.width)],
        "profile": [_Words(LAYER_TAGS, LAYER_TOTALS.width)],
        "packet buffers": [_Words((2 + 2 * VCS * VC_SLOTS) * PACKET_WORDS, WORD_BITS)],
        # The packets' own CRCs cover these.
        "flits to retry and to pass on": [_Words(2 * REPLAY_FLITS, FLIT.width, 0)],
        "flits from and for the hub": [
            _Words(ACCESS_WINDOW, HOST_REQUEST.width),
            _Words(ACCESS_WINDOW, HOST_RESPONSE.width),
            _Words(REPLAY_FLITS, WORD_BITS),
            _Words(REPLAY_FLITS, WORD_BITS + 1),
        ],
    }


def ram_bits(machine: Machine) -> dict[str, int]:
    """Data bits of `sync_ram` on one die, by use."""
    return {use: sum(w.number * w.bits for w in words) for use, words in _rams(machine).items()}


def check_bits(machine: Machine) -> int:
    """The bits beside those, which protect them."""
    return sum(w.number * w.check_bits for words in _rams(machine).values() for w in words)


def ram_bytes(machine: Machine) -> int:
    return -(-sum(ram_bits(machine).values()) // 8)


def check_bytes(machine: Machine) -> int:
    return -(-check_bits(machine) // 8)
