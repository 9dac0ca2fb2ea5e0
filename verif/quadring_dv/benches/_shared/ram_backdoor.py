"""Reaches into the design's RAMs, to see what they hold and to upset it."""

from collections.abc import Iterable
from functools import cache

from cocotb.handle import Immediate

from quadring.spec.machine import BANKS, LANES, WORD_BITS
from quadring.spec.ram_access import Ram
from quadring_dv import Pins, Signal, find_signal

PROBES = ("sync_ram::words",)
SLICES, SLICE_DATA_BITS, SLICE_CHECK_BITS = 4, 32, 3

_CONTROL, _COMPUTE, _LINK = "u_control", "u_compute.u_compute", "u_transfer.u_link"
_CAMERA, _HEAP = "u_transfer.u_camera.scaler", "u_compute.u_tail.ranking.heap"
_COPIES = {
    Ram.OASM_REGISTERS: (2, f"{_CONTROL}.u_sequencer.register_file.gen_port[{{}}].u_copy.u_ram"),
    Ram.HEAP: (2, f"{_HEAP}.gen_side[{{}}].u_nodes"),
    Ram.TABLES: (LANES, f"{_COMPUTE}.output_stage.requant.gen_lane[{{}}].u_tables"),
    Ram.CAMERA_LINES: (4, f"{_CAMERA}.gen_bank[{{}}].u_lines"),
}
PARITY_RAMS: dict[int, str] = {
    Ram.UOP: f"{_CONTROL}.u_scheduler.u_uops",
    Ram.DESCRIPTOR: "u_memory.u_descriptors.u_descriptors",
    Ram.OASM: f"{_CONTROL}.u_sequencer.u_program",
    Ram.RING_ORIGINS: "u_memory.u_descriptors.u_origins.u_ram",
    Ram.SYNC_COUNTERS: f"{_CONTROL}.u_scheduler.u_counters.u_ram",
    Ram.PROFILE: f"{_CONTROL}.u_profiler.u_totals.u_ram",
    Ram.ACCUMULATORS: f"{_COMPUTE}.convolution.u_accumulators",
    Ram.SUMS: f"{_COMPUTE}.finished_sums.u_ram",
    Ram.LINE_BUFFER: f"{_COMPUTE}.convolution.depthwise.window.u_lines",
    Ram.SOFTMAX: f"{_COMPUTE}.attention_kernel.softmax.u_per_query",
    Ram.NORM: f"{_COMPUTE}.u_normalizer.u_per_pixel",
    Ram.INPUT_FOLD: "u_transfer.u_inputs.packer.u_rows",
    Ram.PATCH_ROW: "u_transfer.u_inputs.u_patches.u_row",
    Ram.PACKETS_TO_SEND: f"{_LINK}.u_tx.u_packetizer.u_slots",
    Ram.PACKETS_TO_DELIVER: f"{_LINK}.u_rx.u_delivery_buffer",
    Ram.PACKETS_TO_FORWARD: f"{_LINK}.u_rx.u_forward_buffer",
    **{ram + n: path.format(n) for ram, (count, path) in _COPIES.items() for n in range(count)},
}
"""Each `parity_ram` of a die, by its number."""


def die_path(die: int) -> str:
    return f"ring.gen_die[{die}].die"


def sram_path(die: int) -> str:
    return f"{die_path(die)}.u_memory.u_sram."


def parity_ram_path(die: int, ram: int) -> str:
    """That of the `sync_ram` within."""
    return f"{die_path(die)}.{PARITY_RAMS[ram]}.u_ram"


@cache
def depth_of(sync_ram: str) -> int:
    return len(getattr(Pins(), f"{sync_ram}.words"))


def word_of(sync_ram: str, entry: int) -> Signal:
    return find_signal(f"{sync_ram}.words[{entry}]")


def flip(word: Signal, bit: int) -> None:
    """At once, so that it cannot undo a write of the design's."""
    word.handle.value = Immediate(word.read() ^ 1 << bit)


def is_intact(word: Signal) -> bool:
    return word.read().bit_count() % 2 == 0


def set_parity(sync_ram: str, entries: Iterable[int], *, is_right: bool) -> None:
    """Only parity bits flip, so the design's results stay right."""
    for word in (word_of(sync_ram, entry) for entry in entries):
        if is_intact(word) != is_right:
            flip(word, word.width - 1)


def sram_word(sram: str, address: int) -> list[Signal]:
    """Its part in each slice. `sram` is the start of the paths below the SRAM."""
    index, bank = divmod(address, BANKS)
    paths = (f"{sram}gen_slice[{part}].u_slice.gen_bank[{bank}].u_ram" for part in range(SLICES))
    return [word_of(path, index) for path in paths]


def flip_sram_bit(sram: str, address: int, bit: int) -> None:
    """The check bits come after the data's."""
    if bit < WORD_BITS:
        part, place = divmod(bit, SLICE_DATA_BITS)
    else:
        part, place = divmod(bit - WORD_BITS, SLICE_CHECK_BITS)
        place += SLICE_DATA_BITS
    flip(sram_word(sram, address)[part], place)
