"""Every other way for a test to go wrong is reported, with its cause."""

import shlex

import pytest
from runner_harness import both_simulators, replace_once

THREADED_TEST = """
import threading, time
thread = threading.Thread(target=time.sleep, args=[600], daemon=True)
thread.start()

class NeedsItsThread(Counts):
    async def misbehave(self):
        self.check(thread.is_alive(), True, "the thread lives")
"""


@pytest.mark.parametrize(
    ("test", "phrases"),
    [
        ("ChecksNothing", ["checked nothing"]),
        ("ExitsQuietly", ["ended before the test did"]),
        ("SpinsInZeroTime", ["hung", "2 s"]),
        ("LosesAnItem", ["watchdog", "counts item 0 never arrived", "0xab"]),
        ("GetsAnExtraItem", ["unexpected item", "0xcd"]),
        ("HidesAnExtraItemBehindReset", ["unexpected item", "0xcd"]),
        ("LeaksAnObjection", ["watchdog"]),
        ("FailsInTheBackground", ["KeyError: 'lost'", "bench.py:"]),
        ("SamplesAnIllegalValue", ["counter.count took the illegal value 201"]),
        ("ReadsAnUnknown", ["never_set_o is unknown"]),
    ],
)
def test_a_bad_test_fails(regress, test, phrases):
    regress(test=test).assert_failed(*phrases)


@both_simulators
@pytest.mark.parametrize(
    ("test", "phrase"),
    [
        ("FinishesEarly", "ended before the test did"),
        ("TakesAnUndeclaredArc", "state_q took the undeclared arc Idle -> Done"),
    ],
)
def test_a_bad_design_fails(regress, sim, test, phrase):
    regress(sim=sim, test=test).assert_failed(phrase)


@both_simulators
def test_a_crash_fails_that_test_alone(regress, sim):
    run = regress(sim=sim, test="Crashes,SkipsItself,Counts")
    run.assert_failed("crashed")
    assert run.output.endswith("1 passed, 1 failed, 1 skipped\n")


def test_a_crash_or_a_hang_in_one_seed_spares_the_simulator_that_seeds_share(regress):
    run = regress(sim="verilator", test="Crashes,SpinsInZeroTime,Counts,SkipsItself", seeds=2)
    endings = [(test["test"], test["message"].partition(":")[0]) for test in run.summary["tests"]]
    assert endings.count(("Crashes", "the simulator crashed")) == 2
    assert endings.count(("SpinsInZeroTime", "hung")) == 2
    assert run.output.endswith("2 passed, 4 failed, 2 skipped\n")


def test_seeds_are_not_forked_from_a_bench_that_starts_a_thread(regress, counter):
    with (counter / "bench.py").open("a") as bench:
        bench.write(THREADED_TEST)
    regress(counter, sim="verilator", test="NeedsItsThread", seeds=2).assert_passed()


def test_a_mismatch_shows_its_values_time_log_and_a_working_replay(regress):
    run = regress(test="Mismatches", seed=7)
    first = run.only_test
    assert "at 95 ns: counts item 0.count differs" in run.output
    assert "expected: 0x4d (77)\n      actual:   3\n" in run.output
    assert f"log:    {first['log']}" in run.output
    assert f"replay: {first['replay']}" in run.output
    assert first["signature"] == "counts item *.count differs"
    again = regress.run(shlex.split(first["replay"])).only_test
    assert again["log"] != first["log"]
    assert (again["seed"], again["message"]) == (7, first["message"])


@both_simulators
def test_a_parameter_that_the_top_lacks_fails(regress, sim):
    regress(sim=sim, test="Counts", params="Stpe=2").assert_failed("Stpe")


@both_simulators
def test_a_failed_parameter_check_fails_the_build(regress, sim):
    run = regress(None, sim, dut="stream_fifo", test="BackToBack", params="Depth=3")
    run.assert_failed("the build failed", "Depth must be a power of two")


def test_a_run_of_only_skipped_tests_fails(regress):
    run = regress(test="SkipsItself")
    assert run.status == 1
    assert run.only_test["message"] == "it does not apply"


@pytest.mark.parametrize(
    ("source", "phrase"),
    [
        ("import no_such_module", "bench.py:1 does not import: ModuleNotFoundError"),
        ("", "has no test"),
        ("import pyuvm\nclass Plain(pyuvm.uvm_test): pass", "Plain would never run"),
    ],
)
def test_a_broken_bench_fails_and_the_others_still_run(regress, counter, source, phrase):
    (counter.parent / "broken").mkdir()
    (counter.parent / "broken/bench.py").write_text(source)
    run = regress(counter.parent, test="Counts")
    run.assert_failed(phrase)
    assert run.output.endswith("1 passed, 1 failed, 0 skipped\n")


def test_a_missing_top_is_named(regress, counter):
    replace_once(counter / "bench.py", "Bench(fsms", "Bench(top='absent', fsms")
    regress(counter, test="Counts").assert_failed("No file declares the module absent")
