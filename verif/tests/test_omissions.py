"""A test or a check that would never run is refused, and so is a run that met an error."""

import pytest
from runner_harness import adder, adder_bench, both_simulators, plan_of, write_files

from quadring.errors import QuadringError
from quadring_dv.runner.suites import Selection

OTHER = "from quadring_dv import *\nclass Other(BenchTest):\n    async def stimulus(self): ...\n"
UNCHECKED = """
class NotAwaited(AddsOne):
    async def stimulus(self):
        await super().stimulus()
        self.clock.cycles(3)

class AsyncPhase(AddsOne):
    async def check_phase(self):
        self.check(0, 1, "never")

class Orphan(AddsOne):
    def configure(self):
        Scoreboard("orphan", None).expect(1)

class Asserts(AddsOne):
    def check_phase(self):
        assert self.pins.y_o == 7
"""


def bench_with(folder, more="", files=None, source=None, declaration=""):
    own = {"adder/bench.py": adder_bench(declaration, more), "adder/adder.sv": source or adder()}
    return write_files(folder, own | (files or {}))


@pytest.mark.parametrize(
    ("more", "files", "message"),
    [
        ("class B(BenchTest):\n async def stimulous(s): ...", {}, "Did you mean stimulus?"),
        ("class B(AddsOne):\n def check_phaze(s): ...", {}, "Did you mean check_phase?"),
        ("class B(AddsOne):\n timeout_cycle = 9", {}, "Did you mean timeout_cycles?"),
        ("class B(BenchTest):\n async def body(s): ...", {}, "B would never run. Give it"),
        ("class B:\n async def stimulus(s): ...", {}, "B would never run. Derive it"),
        ("class AddsOne(BenchTest):\n async def stimulus(s): ...", {}, "defines it again"),
        ("class B(AddsOne):\n simulators = ('icarsu',)", {}, "icarsu, which does not exist"),
        ("class Checks(Env):\n def build_phase(s): ...", {}, "Checks would never be built"),
        ("Benches = BENCH\ndel BENCH", {}, "Benches would be ignored"),
        ("class A(AddsOne):\n class B(AddsOne): ...", {}, "A.B would never run"),
        ("for n in (1, 2):\n class B(AddsOne): ...", {}, "B would never run. Give each"),
        ("if True:\n class B(AddsOne): ...\nclass B(AddsOne): ...", {}, "defines it again"),
        ("from ..more import *\nclass Other(AddsOne): ...", {"more.py": OTHER}, "defines it again"),
        ("class _Base(AddsOne): ...", {"adder/t.py": "class B(_Base): ..."}, "B would never run"),
        ("", {"adder/more/tests.py": OTHER}, "tests.py: Other would never run"),
        ("from . import more", {"adder/more.py": OTHER}, "more.py: Other would never run"),
        ("", {"adder/t.py": "@cocotb.test()\nasync def plain(dut): ..."}, "plain would never run"),
    ],
)
def test_what_would_never_run_is_refused(tmp_path, more, files, message):
    (failure,) = plan_of(Selection("icarus", [bench_with(tmp_path, more, files)])).entries
    assert failure.status == "failed"
    assert message in failure.message


def test_bases_helpers_and_scripts_are_not_omissions(tmp_path, capsys):
    more = """from .more import Other
class Base(BenchTest):
    async def stimuli(self): ...
class Derived(Base):
    async def stimulus(self):
        await self.stimuli()
class Spare(BenchTest): ...
class _SwitchedOff(AddsOne):
    stimuli = [1, 2]
"""
    files = {"adder/more.py": OTHER, "adder/make_vectors.py": "raise SystemExit"}
    plan = plan_of(Selection("icarus", [bench_with(tmp_path, more, files)]))
    assert [job.test for job in plan.jobs] == ["AddsOne", "Other", "Derived"]
    assert "Spare has no stimulus method" in capsys.readouterr().err


def test_a_bench_is_found_at_any_depth_and_a_misnamed_one_is_refused(tmp_path):
    bench_with(tmp_path, files={"group/inner/other/bench.py": OTHER})
    assert len(plan_of(Selection("icarus", [tmp_path])).jobs) == 2
    write_files(tmp_path, {"third/Bench.py": OTHER})
    with pytest.raises(QuadringError, match=r"third/Bench\.py would never run"):
        plan_of(Selection("icarus", [tmp_path]))


def test_a_check_that_is_left_out_at_run_time_fails(regress, tmp_path):
    messages = regress(bench_with(tmp_path, UNCHECKED), env={"PYTHONOPTIMIZE": "1"}).messages
    assert messages["AddsOne"] == ""
    assert "'ClockDomain.cycles' was never awaited" in messages["NotAwaited"]
    assert "check_phase' was never awaited" in messages["AsyncPhase"]
    assert "orphan item 0 never arrived" in messages["Orphan"]
    assert messages["Asserts"].startswith("AssertionError")


@both_simulators
def test_an_error_that_the_simulator_carries_on_from_fails(regress, tmp_path, sim):
    body = """logic [7:0] rom[2];
  assign y_o = a_i + 1;
  always @(posedge clk_i) case (a_i)
    1: begin $write("progress: ."); $error("boom"); end
    2: $readmemh("absent.hex", rom);
    3: $readmemh("long.hex", rom);
    4: $readmemh("bad.hex", rom);
    6: $error("provoked");
    7: $readmemh("short.hex", rom);
  endcase"""
    more = """def provoking(code):
    class Provokes(AddsOne):
        async def stimulus(self):
            self.pins.a_i = code
            await self.clock.cycles(2)
            await super().stimulus()
    return Provokes
MidLine, Absent, Long, Bad, Allowed, Short = map(provoking, (1, 2, 3, 4, 6, 7))
"""
    files = {"adder/long.hex": "1 2 3\n", "adder/bad.hex": "1 k\n", "adder/short.hex": "1\n"}
    run = regress(bench_with(tmp_path, more, files, adder(body), "allowed_errors='provoked'"), sim)
    failed = {test for test, message in run.messages.items() if message}
    assert failed == {"MidLine", "Absent", "Long", "Bad"}
    assert all(run.messages[test].startswith("RTL error") for test in failed)
    assert "absent.hex" in run.messages["Absent"]


@both_simulators
def test_a_missing_include_fails_the_build(regress, tmp_path, sim):
    benches = bench_with(tmp_path, source=adder() + '`include "absent.svh"\n')
    regress(benches, sim).assert_failed("the build failed", "absent.svh")
