"""Designs that are named and wired in other people's styles need no hand-written wrapper."""

import shutil

import pytest
from runner_harness import STYLES, adder, both_simulators, replace_once, write_files

from manual.blocks import files_of
from quadring_dv.results.jobs import Design
from quadring_dv.sim.harness import unchecked_amba_ports
from quadring_dv.sim.survey import Survey
from quadring_dv.tb.naming import streams
from quadring_dv.tb.ports import reset_of

CLEARS = "reg n; always @(posedge c) if (rst) n <= 0; else n <= !n;"


@pytest.fixture
def styles(tmp_path):
    """A copy, with the benches of the manual's page on other interfaces."""
    files = files_of("docs/other-interfaces.md")
    examples = {path.removeprefix("examples/"): text for path, text in files.items()}
    assert len(examples) == 4
    return write_files(shutil.copytree(STYLES, tmp_path / "my styles"), examples)


def ports_of(folder, ports, body=""):
    write_files(folder, {"m.sv": f"module m({ports});\nreg q;\n{body}\nendmodule\n"})
    return Survey(Design(folder, "m", "icarus")).ports[""]


@both_simulators
def test_every_style_passes(regress, styles, sim):
    run = regress(styles, sim)
    assert run.status == 0, run.output
    skipped = {test["dut"] for test in run.summary["tests"] if test["status"] != "passed"}
    assert skipped == ({"word_merger"} if sim == "icarus" else set())
    if sim == "verilator":
        assert {"bare_stage", "word_merger"} <= run.summary["modules"].keys()


@pytest.mark.parametrize(
    ("dut", "file", "right", "wrong", "phrase"),
    [
        ("bare_pair", "bare_streams.sv", "if (ready_o) data_o", "data_o", "did not hold its beat"),
        ("odd_names", "odd_names.v", "<= word", "<= word + 1", "words item 0 differs"),
        ("word_merger", "interfaces.sv", "!out.valid && offered", "offered", "did not hold"),
        ("timer_registers", "timer_registers.v", "<= 100", "<= 99", "LIMIT[1] differs"),
        ("apb_scratch", "apb_scratch.v", "<= apb_pwdata", "<= ~apb_pwdata", "words item 0 differs"),
        ("axi_counter", "axi_counter.v", "32'd4", "32'd8", "bursts item 0[1] differs"),
        ("axi_counter", "axi_counter.v", "rvalid <= 0", "rvalid <= 1", "is valid during reset"),
        ("bit_counter", "bit_counter.v", "line_enable && ", "", "ones differs"),
    ],
)
def test_each_bench_catches_a_planted_bug(regress, styles, dut, file, right, wrong, phrase):
    replace_once(styles / "rtl" / file, right, wrong)
    regress(styles, "verilator" if dut == "word_merger" else "icarus", dut=dut).assert_failed(
        phrase
    )


@both_simulators
def test_a_clock_that_nothing_drives_fails(regress, styles, sim):
    replace_once(styles / "odd_names/bench.py", "self.pins.slow_clock = 0", "pass")
    regress(styles, sim, dut="odd_names").assert_failed("nothing drives the clock port slow_clock")


def test_a_second_clock_leaves_a_port_checked_or_says_that_it_is_not(regress, styles):
    rtl = styles / "rtl/axi_counter.v"
    replace_once(rtl, "aclk, aresetn,", "aclk, aresetn, ref_clk,")
    replace_once(rtl, "rvalid <= 0", "rvalid <= 1")
    regress(styles, dut="axi_counter").assert_failed("is valid during reset")
    ports = ports_of(styles, "input a_clk, b_clk, rst, m_tready, output m_tvalid")
    assert unchecked_amba_ports(ports) == ["m_tvalid"]


def test_a_stream_that_is_not_there_is_named_with_those_that_are(regress, styles):
    replace_once(styles / "axis_stage/bench.py", 'Source("s_axis"', 'Source("m_axis"')
    run = regress(styles, dut="axis_stage", test="WithAgents")
    run.assert_failed("no input stream `m_axis`", "s_axis_tvalid, m_axis_tvalid")


@both_simulators
@pytest.mark.parametrize("timescale", ["1ns/1fs", "1us/1ns"])
def test_a_clock_keeps_its_period_under_any_timescale(regress, tmp_path, sim, timescale):
    bench = """from cocotb.simtime import get_sim_time
from quadring_dv import BenchTest

class Period(BenchTest):
    def configure(self):
        self.clock.period_ns = 7.3

    async def stimulus(self):
        start = get_sim_time("ps")
        await self.clock.cycles(10)
        self.check(get_sim_time("ps") - start, 73_000, "ten periods")
"""
    files = {"adder/adder.sv": adder(before=f"`timescale {timescale}"), "adder/bench.py": bench}
    regress(write_files(tmp_path, files), sim).assert_passed()


@pytest.mark.parametrize(
    ("ports", "body", "clock", "reset", "active"),
    [
        ("input clk, rst", "", "clk", "rst", 1),
        ("input ACLK, ARESETn", "", "ACLK", "ARESETn", 0),
        ("input i_clk, i_rst_n, rst_value", "", "i_clk", "i_rst_n", 0),
        ("input a_clk, b_clk, a_rst, b_rst", "", "b_clk", "b_rst", 1),
        ("input wr_clk, rd_clk, wr_rst, rd_rstn", "", "rd_clk", "rd_rstn", 0),
        (
            "input c, reset",
            "always @(posedge c) if (!reset) q <= 0; else q <= !q;",
            "c",
            "reset",
            0,
        ),
        (
            "input c, reset",
            "always @(posedge c) if (!reset) q <= !q; else q <= 0;",
            "c",
            "reset",
            1,
        ),
        (
            "input c, rst",
            "always @(posedge c) if (rst) q <= !q; else q <= 0;" + CLEARS,
            "c",
            "rst",
            1,
        ),
        ("input c, x", "wire y = !x; always @(posedge c, negedge y) if (!y) q <= 0;", "c", "x", 1),
    ],
)
def test_resets_and_their_levels_are_found(tmp_path, ports, body, clock, reset, active):
    found = ports_of(tmp_path, ports, body)
    assert (reset_of(clock, found), found[reset].active) == (reset, active)


@pytest.mark.parametrize(
    ("ports", "ready", "payload"),
    [
        ("input S_AXIS_TVALID, S_AXIS_TDATA, output S_AXIS_TREADY", "S_AXIS_TREADY", ["data"]),
        ("input i_valid, i_data, i_mode, output o_ready, o_data", "o_ready", ["data"]),
        ("output a_vld, a_word, input a_rdy, a_mode", "a_rdy", ["word"]),
        ("input valid_in, data_in, output ready_out", "ready_out", ["data"]),
        ("input m_arvalid, m_araddr, m_aresetn, m_arm, output m_arready", "m_arready", ["addr"]),
        ("input clk_i, rst_ni, in_valid_i, in_reset_i", None, ["reset"]),
        ("output valid_o, data_o, usage_o", None, ["data"]),
    ],
)
def test_a_stream_takes_only_its_own_ports(tmp_path, ports, ready, payload):
    (stream,) = streams(ports_of(tmp_path, ports))
    assert (stream.ready, [*stream.payload]) == (ready, payload)
