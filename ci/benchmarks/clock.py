"""What `make synth` measures: each block's size and clock, and the whole die's size."""

import os
from dataclasses import astuple

from benchmarks.rows import Row, named
from quadring.spec.machine import Machine
from synthesis import TARGET_MHZ, place_blocks
from synthesis.die import check_die, synthesise_die
from synthesis.yosys import Resources

PLACED = "placed alone by nextpnr on an ECP5-85k of speed 8"


def _sizes(resources: Resources) -> list[Row]:
    cells = zip(
        ("LUTs", "flip-flops", "multipliers", "block RAMs"), astuple(resources), strict=True
    )
    return [Row(name, count, "", "mapped by Yosys") for name, count in cells]


def rows() -> list[Row]:
    """Synthesis keeps its own results, block by block."""
    blocks = list(place_blocks(jobs=len(os.sched_getaffinity(0))))
    slowest = min(blocks, key=lambda placed: placed.mhz)
    method = f"`{slowest.block}`, {PLACED}"
    found = [Row("Clock of the slowest block", slowest.mhz, "MHz", method, at_least=TARGET_MHZ)]
    for placed in blocks:
        clock = Row("clock", placed.mhz, "MHz", PLACED)
        found += named(placed.block, [clock, *_sizes(placed.resources)])
    check_die(die := synthesise_die(Machine()), Machine())
    return [*found, *named("whole die", _sizes(die.resources))]
