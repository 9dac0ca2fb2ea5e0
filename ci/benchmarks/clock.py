"""The clock that every block reaches. `make synth` has each block's."""

import os

from benchmarks.rows import Row
from synthesis import TARGET_MHZ, slowest_block


def rows() -> list[Row]:
    slowest = slowest_block(jobs=len(os.sched_getaffinity(0)))
    method = f"`{slowest.block}`, placed alone by nextpnr on an ECP5-85k of speed 8"
    return [Row("Clock of the slowest block", slowest.mhz, "MHz", method, at_least=TARGET_MHZ)]
