"""The structural check names each way of bypassing a crossing cell."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from quadring.toolchain import rtl_root

CHECK = Path(__file__).parents[2] / "ci/clock_crossings.py"
FAULTS = {
    "reaches the port irq_o": (
        "ring/quadring_ring.sv",
        "|host_irq;",
        "|host_irq || gen_die[0].irq;",
    ),
    "write_gray_q (reset) from another clock": (
        "d2d/d2d_link.sv",
        ".write_rst_ni (previous_rst_ni)",
        ".write_rst_ni (rst_ni)",
    ),
    "asynchronously, and is no reset": (
        "die/quadring_die.sv",
        ".clk_i, .rst_ni, .clear_i(stopped)",
        ".clk_i, .rst_ni(run_n), .clear_i(stopped)",
    ),
    "rst_ni reaches supervisor": (
        "ring/quadring_ring.sv",
        ".rst_ni(host_rst_n), .irq_o",
        ".rst_ni, .irq_o",
    ),
    "synchronises logic": ("ring/quadring_ring.sv", ".async_i(irq)", ".async_i(irq && armed[id])"),
    "(data) from another clock": ("ring/quadring_ring.sv", "(die_command),", "(command),\n"),
}


def test_planted_crossings_are_named(tmp_path):
    rtl = shutil.copytree(rtl_root(), tmp_path / "rtl")
    for file, old, new in FAULTS.values():
        text = (rtl / file).read_text()
        assert text.count(old) == 1
        (rtl / file).write_text(text.replace(old, new))
    environment = os.environ | {"QUADRING_RTL": str(rtl), "QUADRING_BUILD": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, CHECK], env=environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == 1
    problems = (tmp_path / "crossings/problems.txt").read_text()
    assert [symptom for symptom in FAULTS if symptom not in problems] == []
