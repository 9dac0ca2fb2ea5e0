"""Selection, seeds, the build cache, and stopping."""

import os
import re
import signal
from pathlib import Path

import pytest
from runner_harness import (
    FAULTY,
    PROGRAM,
    WORKING,
    both_simulators,
    faulty_rtl,
    plan_of,
    replace_once,
    wait_for,
    write_files,
)

from manual.blocks import files_of
from quadring_dv.runner.suites import Selection


def products(regress):
    return {path: path.stat().st_mtime_ns for path in regress.build.glob("sim/*/*/simulation")}


@both_simulators
def test_an_edit_is_rebuilt_even_with_an_old_time_stamp(regress, counter, sim):
    source = counter / "counter.sv"
    regress(counter, sim, test="Counts").assert_passed()
    built = products(regress)
    source.touch()
    regress(counter, sim, test="Counts").assert_passed()
    assert products(regress) == built
    replace_once(source, "count_o + 8", "count_o - 8")
    os.utime(source, (0, 0))
    regress(counter, sim, test="Counts").assert_failed("illegal value 253")


def test_a_changed_parameter_or_included_file_is_rebuilt(regress, counter):
    replace_once(counter / "counter.sv", "8'(Step)", "8'(Step * `SCALE)")
    replace_once(counter / "counter.sv", "module counter", '`include "scale.svh"\nmodule counter')
    (counter / "scale.svh").write_text("`define SCALE 1\n")
    regress(counter, test="Counts", params="Step=1").assert_passed()
    regress(counter, test="Counts", params="Step=2").assert_failed("actual:   6")
    (counter / "scale.svh").write_text("`define SCALE 3\n")
    regress(counter, test="Counts", params="Step=1").assert_failed("actual:   9")


def test_a_test_replayed_alone_gets_the_same_stimulus_and_initial_state(regress):
    def stimuli(run):
        logs = [t["log"] for t in run.summary["tests"] if t["test"] == "RecordsItsStimulus"]
        return [Path(log).with_name("stimulus.txt").read_text().split() for log in logs]

    together = stimuli(regress(sim="verilator", test="Counts,Records*", seed=4, seeds=2, jobs=2))
    assert all(first != second for first, second in zip(*together, strict=True))
    assert stimuli(regress(sim="verilator", test="Records*", seed=5)) == together[1:]


def test_random_initial_inputs_never_reach_the_design(regress):
    regress(sim="verilator", test="Counts", seeds=8).assert_passed()


@pytest.mark.parametrize("count", [2, 3, 7])
def test_shards_split_the_jobs_exactly(count):
    def jobs(shard):
        return plan_of(Selection(roots=[WORKING], seeds=[1, 2], shard=shard)).jobs

    assert [job for index in range(count) for job in jobs((index + 1, count))] == jobs((1, 1))


def test_a_configuration_can_be_limited_to_one_simulator(counter):
    configs = "configs=[Config(Step=1, only='icarus'), Config(Step=2, only='icarus')], "
    replace_once(counter / "bench.py", "Bench(fsms", f"Bench({configs}fsms")
    replace_once(counter / "bench.py", "import Bench,", "import Config, Bench,")
    icarus = plan_of(Selection("icarus", [counter], tests=["Counts"]))
    assert [job.design.parameters for job in icarus.jobs] == [(("Step", 1),), (("Step", 2),)]
    verilator = plan_of(Selection("verilator", [counter], tests=["Counts"]))
    assert (verilator.jobs, [r.status for r in verilator.settled]) == ([], ["skipped"])


def test_a_test_can_be_limited_to_some_configurations(counter):
    configs = "configs=[Config(Step=1), Config(Step=2)], "
    replace_once(counter / "bench.py", "Bench(fsms", f"Bench({configs}fsms")
    replace_once(counter / "bench.py", "import Bench,", "import Config, Bench,")
    with (counter / "bench.py").open("a") as bench:
        bench.write("\n\nclass InTwos(Counts):\n    only_with = {'Step': 2}\n")
    plan = plan_of(Selection("icarus", [counter], tests=["InTwos"]))
    assert [entry.design.parameters for entry in plan.entries] == [(("Step", 2),)]
    other = Selection("icarus", [counter], tests=["InTwos"], parameters=(("Step", 3),))
    (skipped,) = plan_of(other).entries
    assert (skipped.status, skipped.message) == ("skipped", "the test needs Step=2")


@both_simulators
def test_waves_are_recorded(regress, sim):
    run = regress(sim=sim, test="Mismatches", waves=True, coverage="off")
    waves = Path(re.search(r"waves:  (\S+)", run.output)[1])
    assert waves.suffix == ".fst"
    assert waves.stat().st_size > 300


def test_list_prints_a_bench_and_a_test_on_each_line(regress):
    run = regress.run(["make", "-s", "list", "DUT=stream_f*,sync_ram"])
    rows = [line.split() for line in run.output.splitlines()]
    assert ["stream_fifo", "FullThenDrain"] in rows
    assert {(row[0], len(row)) for row in rows} == {("stream_fifo", 2), ("sync_ram", 2)}


@pytest.mark.parametrize(
    "option",
    ["--shard=3/2", "--jobs=0", "--seed=x", "--seeds=-1", "--params=Depth", "--sim=vcs", "--dut=,"],
)
def test_a_bad_option_is_refused_by_name(regress, option):
    regress.run([PROGRAM, "regression", option]).assert_refused(option.partition("=")[0])


def test_a_refused_run_leaves_the_last_report_whole(regress, tmp_path):
    before = regress(test="Counts").summary
    refused = regress(tmp_path / "absent")
    refused.assert_refused("holds no bench")
    assert refused.summary == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_a_partial_report_and_no_simulator(regress, number):
    process = regress.start(regress.command(test="Counts,WaitsToBeInterrupted,SkipsItself"))
    markers = wait_for(lambda: list(regress.build.glob("runs/*/counter/*/*/pid")), process)
    process.send_signal(number)
    run = regress.finish(process)
    assert run.status == 130
    assert not Path("/proc", markers[0].read_text()).exists()
    assert run.summary["interrupted"]
    assert [test["message"] for test in run.summary["tests"]] == ["", "interrupted", "interrupted"]


@both_simulators
def test_two_regressions_at_once_share_a_build_and_keep_their_own_results(regress, counter, sim):
    commands = [regress.command(counter, sim, test=test) for test in ("Counts", "Mismatches")]
    good, bad = [regress.finish(p, sim) for p in [regress.start(c) for c in commands]]
    assert (good.status, bad.status) == (0, 1)
    assert "counts item 0.count differs" in bad.output
    winner = good.only_test["test"]
    assert f'name="{winner}[' in (good.reports / "results.xml").read_text()
    assert len(list(regress.build.glob("runs/*/report/summary.json"))) == 2


def test_cocotb_settings_in_the_shell_do_not_change_the_run(regress):
    settings = {"COCOTB_TEST_FILTER": "nothing", "COVERAGE": "full", "COCOTB_RANDOM_SEED": "x"}
    regress(FAULTY, test="Counts", env=settings).assert_passed()


def test_the_examples_in_the_guide_pass(regress, tmp_path):
    regress(write_files(tmp_path, files_of("docs/writing-benches.md"))).assert_passed()


@pytest.mark.parametrize(
    ("cell", "right", "wrong"),
    [
        ("stream_fifo", "if (out_valid_o && out_ready_i)", "if (out_ready_i)"),
        ("ram_fifo", "fetch || (out_valid_o && !out_ready_i)", "fetch || out_valid_o"),
        ("cleared_ram", "{Width{1'b0}}", "{Width{1'b1}}"),
        ("sync_ram", "if (read_i) read_data_o", "read_data_o"),
        ("cdc_synchronizer", "<= metastable_q", "<= async_i"),
        ("round_robin_arbiter", "accept_i && |request_i", "accept_i"),
    ],
)
def test_the_bench_of_a_common_cell_catches_a_planted_bug(regress, tmp_path, cell, right, wrong):
    run = regress(None, dut=cell, env={"QUADRING_RTL": faulty_rtl(tmp_path, cell, right, wrong)})
    run.assert_failed()
    assert "differs\n      expected:" in run.output
