"""How soon the regression answers: from nothing, and for one small bench."""

import os
import shutil
import tempfile
from pathlib import Path

from benchmarks.kept import kept
from benchmarks.rows import Row, timed
from quadring.toolchain import rtl_root

CORES = 2
SMALL_BENCH = "stream_fifo"


def _measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        rtl = Path(shutil.copytree(rtl_root(), Path(scratch, "rtl")))
        environment = {
            "QUADRING_RTL": str(rtl),
            "QUADRING_BUILD": f"{scratch}/build",
            "CCACHE_DIR": f"{scratch}/ccache",
        }

        def regression(*selection: str) -> float:
            options = ("regression", "--sim", "verilator", "--jobs", CORES, *selection)
            return timed("quadring-dv", *options, environment=environment).seconds

        cores = os.sched_getaffinity(0)
        os.sched_setaffinity(0, sorted(cores)[:CORES])
        try:
            cold, unchanged = regression(), regression("--dut", SMALL_BENCH)
            # A comment would leave the C++ as it was, and so flatter the rebuild.
            (source,) = rtl.rglob(f"{SMALL_BENCH}.sv")
            edit = "  logic edit_q;\n  always_ff @(posedge clk_i) edit_q <= !edit_q;\nendmodule"
            source.write_text(source.read_text().replace("endmodule", edit))
            edited = regression("--dut", SMALL_BENCH)
        finally:
            os.sched_setaffinity(0, cores)
    clock = f"on the clock, on {CORES} cores"
    return [
        Row(
            "Verilator regression",
            cold / 60,
            "min",
            f"{clock}, with no build or ccache",
            at_most=12,
        ),
        Row("A small bench, unchanged", unchanged, "s", f"`{SMALL_BENCH}`, {clock}", at_most=5),
        Row("A small bench, after an RTL edit", edited, "s", "the same", at_most=15),
    ]


def rows() -> list[Row]:
    return kept("regression_speed", "verilator", _measure)
