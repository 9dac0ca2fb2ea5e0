"""Existing cocotb and pyuvm tests run unchanged, from a Makefile or a FuseSoC core."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from runner_harness import PROGRAM, both_simulators, replace_once, write_files

from quadring.toolchain import tool_environment
from quadring_dv.adopt.flow import Flow

EXISTING = Path(__file__).with_name("existing")
VERDICTS = {
    "adds/bits=1": "passed",
    "adds/bits=6": "passed",
    "wraps": "passed",
    "is_wrong": "failed",
    "is_known_to_be_wrong": "passed",
    "is_switched_off": "skipped",
    "StartsAtThree": "passed",
    "stops_on_a_forbidden_amount": "passed",
}
UNTRUSTWORTHY = """
@cocotb.test()
async def logs_an_error(dut):
    dut._log.error("mismatch")

@cocotb.test()
async def forgets_await(dut):
    add_up(dut, [1])

@pyuvm.test()
class RaisesNoObjection(pyuvm.uvm_test):
    async def run_phase(self):
        assert await add_up(cocotb.top, []) == 0

@cocotb.test(expect_fail=True)
async def passes_by_surprise(dut):
    pass

@cocotb.test()
async def wraps(dut):
    pass
"""
SURROUNDINGS = """import glob, os, cocotb
from cocotb.triggers import Timer

@cocotb.test()
async def looks_around(dut):
    assert sorted(glob.glob("vec_*.txt")) == ["vec_1.txt", "vec_2.txt"]
    assert glob.glob("../vectors/*.hex")
    open("out/trace.txt", "w").close()
    names = ("SIM", "TOPLEVEL_LANG", "COVERAGE_GOAL")
    assert [os.environ[name] for name in names] == ["icarus", "verilog", "90"]
    dut.rst.value, dut.amount.value = 1, 0
    for level in (0, 1):
        dut.clk.value = level
        await Timer(1, "ns")
    assert dut.total.value == 9
    os.chdir(os.path.dirname(__file__))
"""
IN_ORDER = """import cocotb
done = []

@cocotb.test()
async def first(dut):
    done.append(1)

@cocotb.test()
async def second(dut):
    assert done == [1]

@cocotb.test()
async def needs_a_clean_start(dut):
    assert done == []

@cocotb.test(stage=1)
async def last(dut):
    assert done == [1]
"""


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(EXISTING, tmp_path / "their project")


def adopt(regress, folder, *options):
    return regress.run([PROGRAM, "adopt", folder, "-o", folder.parents[1] / "benches", *options])


def adopted(regress, project):
    run = adopt(regress, project / "tb")
    assert run.status == 0, run.output
    return project.parent / "benches"


def verdicts(run):
    return {test["test"]: test["status"] for test in run.summary["tests"]}


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_the_verdicts_are_those_of_cocotbs_own_makefile(tmp_path):
    folder = shutil.copytree(EXISTING, tmp_path / "project") / "tb"
    makefiles = subprocess.check_output([PROGRAM.with_name("cocotb-config"), "--makefiles"])
    if b" " in makefiles:
        pytest.skip("cocotb's makefiles do not work from a path with a space")
    subprocess.run(["make"], cwd=folder, env=tool_environment() | {"PWD": str(folder)}, check=False)
    endings = {"failure": "failed", "skipped": "skipped"}
    assert {
        case.get("name"): next(
            (endings[each.tag] for each in case if each.tag in endings), "passed"
        )
        for case in ElementTree.parse(folder / "results.xml").iter("testcase")
    } == VERDICTS


@both_simulators
def test_a_makefiles_tests_run_and_its_folder_is_left_as_it_was(regress, project, sim):
    before = contents(project)
    run = regress(adopted(regress, project), sim)
    assert (run.status, verdicts(run)) == (1, VERDICTS)
    assert "assert 4 == 5" in run.messages["is_wrong"]
    assert contents(project) == before
    if sim == "verilator":
        assert run.summary["modules"]["tally"]["line"]["hit"] > 0


def test_a_cores_tests_run(regress, project, tmp_path):
    before = contents(project)
    assert regress.run([PROGRAM, "adopt", project, "-o", tmp_path / "benches"]).status == 0
    assert verdicts(regress(tmp_path / "benches")) == VERDICTS
    assert contents(project) == before


def test_plain_tests_are_listed_selected_replayed_and_given_waves(regress, project):
    benches = adopted(regress, project)
    listing = regress.run([PROGRAM, "list", "--sim=icarus", f"--benches={benches}"]).output
    assert [line.split() for line in listing.splitlines()] == [["tally", t] for t in VERDICTS]
    run = regress(benches, test="adds", params="WIDTH=6", waves=True)
    assert verdicts(run) == {"adds/bits=1": "passed", "adds/bits=4": "passed"}
    last = run.summary["tests"][-1]
    assert Path(last["log"]).with_name("dump.fst").stat().st_size > 300
    assert regress.run(shlex.split(last["replay"])).only_test["test"] == "adds/bits=4"
    regress(benches, test="wrap").assert_refused("Did you mean wraps")


def test_shards_of_plain_tests_merge_into_a_whole_run(regress, project, tmp_path):
    benches = adopted(regress, project)
    plan = 'version = 1\n[[feature]]\nname = "It adds"\ntests = ["adds"]\n'
    (benches / "tally/plan.toml").write_text(plan)
    for index in (1, 2):
        shutil.copytree(regress(benches, shard=f"{index}/2").reports, tmp_path / f"parts/{index}")
    merged = regress.run([PROGRAM, "merge", tmp_path / "parts"])
    assert verdicts(merged) == VERDICTS
    assert [feature["status"] for feature in merged.summary["features"]] == ["passed"]
    assert "tally: no feature in plan.toml names the test wraps" in merged.summary["shortfalls"]


def test_what_cocotb_would_let_pass_fails(regress, project):
    with (project / "tb/test_tally.py").open("a") as tests:
        tests.write(UNTRUSTWORTHY)
    messages = regress(adopted(regress, project), test="logs*,forgets*,Raises*,passes*").messages
    assert "error logged: mismatch" in messages["logs_an_error"]
    assert "'add_up' was never awaited" in messages["forgets_await"]
    assert "raised no objection" in messages["RaisesNoObjection"]
    assert "passed but we expected a failure" in messages["passes_by_surprise"]
    assert "wraps would never run" in messages["*"]


def test_tests_that_build_on_one_another_can_run_in_order(regress, project):
    (project / "tb/test_tally.py").write_text(IN_ORDER)
    benches = adopted(regress, project)
    run = regress(benches)
    run.assert_passed()
    assert {test for test, note in run.messages.items() if "fails alone" in note} == {"second"}
    mutation = [PROGRAM, "mutation", f"--benches={benches}", "--sim=icarus", "--mutants=1"]
    assert regress.run(mutation, "mutation").summary["counts"]["survived"] == 2
    replace_once(benches / "tally/bench.py", "modules=", "in_order=True, modules=")
    run = regress(benches)
    assert [test for test, message in run.messages.items() if message] == ["needs_a_clean_start"]


def test_mutation_reaches_submodules_and_skips_branches_that_are_not_built(regress, project):
    replace_once(project / "tb/test_tally.py", "assert total == 5", "assert total == 4")
    replace_once(project / "tb/test_tally.py", "expect_error=SimFailure", "skip=True")
    benches = adopted(regress, project)
    command = [PROGRAM, "mutation", f"--benches={benches}", "--sim=icarus", "--mutants=all"]
    modules = {m["module"]: m for m in regress.run(command, "mutation").summary["modules"]}
    assert modules.keys() == {"tally", "tally_adder"}
    assert modules["tally"]["counts"]["killed"] > 3
    edits = [line for m in modules["tally"]["mutants"] for line in m["diff"].splitlines()]
    edited = [line for line in edits if line.startswith("+") and "amount[0]" in line]
    assert {line.rpartition(") ")[2] for line in edited} == {"total <= sum - 1;"}
    assert [mutant["status"] for mutant in modules["tally_adder"]["mutants"]] == ["killed"] * 2


def test_tests_find_what_they_would_under_make(regress, project):
    files = {"tb/test_tally.py": SURROUNDINGS, "tb/tally_config.svh": "`define START 9\n"}
    write_files(project, {**files, "vectors/a.hex": "", "tb/vec_1.txt": ""})
    (project / "tb/out").mkdir()
    makefile = project / "tb/Makefile"
    replace_once(makefile, "VERILOG_INCLUDE_DIRS = ../rtl/include", "export COVERAGE_GOAL = 90")
    replace_once(makefile, "rtl/tally.sv", "rtl/*.sv")
    benches = adopted(regress, project)
    (project / "tb/vec_2.txt").touch()
    before = contents(project)
    regress(benches).assert_passed()
    assert contents(project) == before


def test_a_plus_at_the_end_of_a_flag_adds_nothing(tmp_path):
    flow = Flow(tmp_path, origin=[])
    flow.add_build_flags(["+define+A=1+B+", "+incdir+include+"])
    assert (flow.defines, flow.includes) == ({"A": "1", "B": None}, ["include"])


def test_a_generated_source_must_be_up_to_date(regress, project):
    with (project / "tb/Makefile").open("a") as makefile:
        makefile.write("$(VERILOG_SOURCES): tally.in\n\tfalse\n")
    (project / "tb/tally.in").touch()
    os.utime(project / "rtl/tally.sv", (0, 0))
    adopt(regress, project / "tb").assert_refused("tally.sv is older than", "tally.in")
    (project / "rtl/tally.sv").touch()
    benches = adopted(regress, project)
    (project / "tb/tally.in").write_text("changed")
    assert "tally.in has changed" in regress(benches, test="wraps").output


def test_an_edited_bench_is_kept_and_a_changed_makefile_is_noticed(regress, project):
    benches = adopted(regress, project)
    replace_once(project / "tb/Makefile", "rounds=5", "rounds=6")
    assert "has changed since the bench tally was adopted" in regress(benches, test="wraps").output
    adopt(regress, project / "tb").assert_refused("--force")
    assert "rounds=5" in (benches / "tally/bench.py").read_text()
    assert adopt(regress, project / "tb", "--force").status == 0
    assert "warning" not in regress(benches, test="wraps").output


@pytest.mark.parametrize(
    ("files", "phrase"),
    [
        ({"notes.txt": ""}, "holds no cocotb Makefile and no FuseSoC core"),
        ({"Makefile": "all:\n\ttrue\n"}, "is not a cocotb Makefile"),
        ({"Makefile": "$(error set RTL first)\n"}, "set RTL first"),
        ({"Makefile": "TOPLEVEL_LANG = vhdl\n"}, "builds VHDL"),
        ({"Makefile": "TOPLEVEL=a\nMODULE=t\nVERILOG_SOURCES=a.v\n"}, "a.v does not exist"),
        ({"Makefile": "TOPLEVEL=a\nMODULE=t\nVERILOG_SOURCES=a.v\n", "a.v": ""}, "module t is not"),
        ({"Makefile": "TOPLEVEL=a\nMODULE=t\nCOMPILE_ARGS=-I$(UNSET)\n"}, "-I has no value"),
        ({"a.core": "CAPI=2:\nname: [\n"}, "is not a FuseSoC core"),
        ({"a.core": "CAPI=2:\nname: ::a:1\ntargets: {default: {}}\n"}, "--top"),
        ({"a.core": "CAPI=2:\nname: ::a:1\ntargets: {sim: {filesets: [tbb]}}\n"}, "tbb"),
    ],
)
def test_what_cannot_be_adopted_is_refused_with_the_reason(regress, tmp_path, files, phrase):
    adopt(regress, write_files(tmp_path / "project/tb", files)).assert_refused(phrase)
    assert not (tmp_path / "benches").exists()
