"""Each assertion of the protocol checkers fires, and every bench has them without asking."""

from pathlib import Path

import pytest
from runner_harness import both_simulators, replace_once

from quadring_dv.results.jobs import Design
from quadring_dv.sim.harness import harness_text
from quadring_dv.sim.survey import Survey

CHECKED = Path(__file__).with_name("checked")
VIOLATIONS = {
    "DropsAw": "axil_aw did not hold its beat until ready: valid low",
    "DropsB": "axil_b did not hold its beat until ready: valid low",
    "ChangesW": "axil_w did not hold its beat until ready: 0x000000000 became 0x000000001",
    "ChangesAr": "axil_ar did not hold its beat until ready: 0x00000000 became 0x00000004",
    "ChangesR": "axil_r did not hold its beat until ready: 0x000000000 became 0x000000004",
    "AnswersWithoutData": "axil_bvalid is high before its request was accepted",
    "AnswersWithoutAddress": "axil_bvalid is high before its request was accepted",
    "AnswersReadAtOnce": "axil_rvalid is high before its request was accepted, in the same cycle",
    "AnswersWriteAtOnce": "axil_bvalid is high before its request was accepted, in the same cycle",
    "AnswersWriteExclusively": "axil_bresp is EXOKAY",
    "AnswersReadExclusively": "axil_rresp is EXOKAY",
}
UNKNOWNS = {
    "UnknownValid": "axil_ar has an unknown valid",
    "UnknownReady": "axil_ar has an unknown ready",
    "UnknownPayload": "axil_ar is valid with an unknown payload",
}
BURST_VIOLATIONS = {
    "ReservedBurst": "axi_arburst has the reserved value",
    "ReservedCache": "axi_awcache has a reserved value",
    "UnalignedExclusive": "axi_ar asks for an exclusive access of a wrong size or alignment",
    "StrobesTooMuch": "axi_wstrb is high outside the bytes of its beat",
    "TooWide": "axi_awsize is wider than the bus",
    "LongFixedBurst": "axi_ar asks for a fixed burst of over 16 beats",
    "WrapsThreeBeats": "axi_ar asks for a wrapping burst of 3 beats",
    "WrapsUnaligned": "axi_ar asks for a wrapping burst that is not aligned",
    "Crosses4KiB": "axi_aw asks for a burst across a 4 KiB boundary",
    "EarlyWlast": "axi_wlast is not on the last beat alone",
    "MissingWlast": "axi_wlast is not on the last beat alone",
    "EarlyRlast": "axi_rlast is not on the last beat alone",
    "AnswersBeforeWlast": "axi_bvalid is high before its request was accepted",
    "AnswersAnotherWrite": "axi_bvalid is high before its request was accepted",
    "AnswersAnotherRead": "axi_rvalid is high before its request was accepted",
    "ExclusiveWriteAnswer": "axi_bresp is EXOKAY for an access that is not exclusive",
    "ExclusiveReadAnswer": "axi_rresp is EXOKAY for an access that is not exclusive",
}
RETRACTING = """from quadring_dv import BenchTest, Env, StreamSink

class WithoutAgents(BenchTest):
    async def stimulus(self):
        self.pins.in_valid_i = 1
        await self.clock.cycles(8)
        self.check(self.pins.rst_ni, 1, "rst_ni")

class Tolerant(Env):
    def build_phase(self):
        self.reader = StreamSink("out", self, may_retract=True)

class Excused(BenchTest[Tolerant]):
    async def stimulus(self):
        with self.env.reader.stalled():
            await WithoutAgents.stimulus(self)
            self.pins.in_valid_i = 0
"""


def last_words(run):
    return {t["test"]: t["message"].split(": ", 1)[-1] for t in run.summary["tests"]}


@both_simulators
def test_each_rule_fires_alone(regress, sim):
    expected = VIOLATIONS | (UNKNOWNS if sim == "icarus" else {})
    tests = ",".join(["Legal", "Excused", *expected])
    run = regress(CHECKED, sim, dut="axi_lite_checker", test=tests, coverage="off")
    messages = last_words(run)
    assert (messages.pop("Legal"), messages.pop("Excused")) == ("", "")
    assert {test: messages[test][-len(expected[test]) :] for test in messages} == expected


@both_simulators
def test_each_rule_of_bursts_fires_alone(regress, sim):
    messages = last_words(regress(CHECKED, sim, dut="axi_burst_checker", coverage="off"))
    assert messages.pop("Legal") == ""
    endings = {test: text[-len(BURST_VIOLATIONS[test]) :] for test, text in messages.items()}
    assert endings == BURST_VIOLATIONS


@both_simulators
def test_a_stream_is_checked_without_an_agent_and_excused_by_one(regress, signed_off, sim):
    stage = signed_off / "stage"
    (stage / "plan.toml").unlink()
    (stage / "bench.py").write_text(RETRACTING)
    replace_once(stage / "stage.sv", "full_q <= !out_ready_i", "full_q <= 1'b0")
    run = regress(stage, sim)
    run.assert_failed("out did not hold its beat until ready: valid low")
    assert [test["status"] for test in run.summary["tests"]] == ["failed", "passed"]
    assert {*run.summary["modules"]} <= {"stage"}


@pytest.mark.parametrize(
    ("right", "wrong", "phrase"),
    [
        ("full_q <= 1'b0", "", "out has an unknown valid"),
        ("+ 4'd1", "+ 4'bx", "out is valid with an unknown payload"),
    ],
)
def test_an_x_on_a_valid_output_fails_under_icarus(regress, signed_off, right, wrong, phrase):
    stage = signed_off / "stage"
    (stage / "bench.py").write_text(RETRACTING)
    replace_once(stage / "stage.sv", right, wrong)
    replace_once(stage / "stage.sv", "else full_q <= in_valid_i", "else if (!full_q) full_q <= 1")
    regress(stage, test="WithoutAgents").assert_failed(phrase)


def test_each_lane_gets_its_own_slice_and_clock_and_no_shared_port(tmp_path):
    (tmp_path / "m.sv").write_text(
        "module m(input clk0_i, clk1_i, rst_ni, input [1:0] a_ready_i, output [1:0] a_valid_o,"
        " output [1:0][7:0] a_tag_o, output [15:0] a_shared_o); endmodule"
    )
    harness = harness_text("m", Survey(Design(tmp_path, "m", "icarus")).ports[""])
    first, second = (line for line in harness.splitlines() if "#(" in line)
    assert ".clk_i(m.clk0_i)" in first and "a_tag_o[0 +: 8]" in first
    assert ".clk_i(m.clk1_i)" in second and "a_tag_o[8 +: 8]" in second
    assert "a_shared_o" not in harness
