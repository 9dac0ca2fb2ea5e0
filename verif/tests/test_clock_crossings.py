"""The structural check names each way of bypassing a crossing cell."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from quadring.toolchain import rtl_root

CHECK = Path(__file__).parents[2] / "ci/clock_crossings.py"
FAULTS = {
    "reaches the port irq_o": (
        "ring/quadring_ring.sv",
        "|host_irq;",
        "|host_irq || gen_die[0].answer[0];",
    ),
    "write_gray_q (reset) from another clock": (
        "d2d/d2d_link.sv",
        ".write_rst_ni (previous_rst_ni)",
        ".write_rst_ni (rst_ni)",
    ),
    "asynchronously, and is no reset": (
        "die/transfer_subsystem.sv",
        ".clk_i, .rst_ni, .clear_i(command_i.stopped)",
        ".clk_i, .rst_ni(engines_rst_ni), .clear_i(command_i.stopped)",
    ),
    "rst_ni reaches supervisor": (
        "ring/quadring_ring.sv",
        ".rst_ni(host_rst_n), .irq_o",
        ".rst_ni, .irq_o",
    ),
    "synchronises logic": ("common/cdc_vote.sv", ".async_i(copies_i)", ".async_i(-copies_i)"),
    "(data) from another clock": ("die/die_host_port.sv", "<= irq;", "<= irq_i;"),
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


def test_the_constraints_name_each_clock_and_each_kind_of_crossing():
    """Tcl reads the file, with stand-ins for a timing analyser's commands on a ring of two dies."""
    tkinter = pytest.importorskip("tkinter")
    tcl, calls = tkinter.Tcl(), []
    for command in "create_clock", "set_max_delay", "set_false_path":
        tcl.createcommand(command, lambda *words, command=command: calls.append((command, *words)))
    tcl.createcommand("get_cells", lambda *words: words[-1])
    tcl.createcommand("get_ports", lambda *words: "" if words[-1][-2] in "23" else words[-1])
    tcl.eval("set die_period 5")
    tcl.evalfile(str(rtl_root() / "quadring_ring.sdc"))
    clocks = {call[2]: float(call[4]) for call in calls if call[0] == "create_clock"}
    assert clocks == {"host_clk": 12.5, "dvp_pclk": 12.5, "die_clk0": 5, "die_clk1": 5}
    delays = {(c[1], c[-1].rpartition("/")[2]) for c in calls if c[0] == "set_max_delay"}
    registers = "metastable_q*", "sync_o*", "read_data_o*", "read_value_o*", "sampled_q*"
    assert delays == {("5", register) for register in registers}
