"""Eight ways in which a broken cocotb or pyuvm run exits with 0. Here each one fails."""

from pathlib import Path

import pytest
from runner_harness import FAULTY, WORKING, both_simulators


def test_a_second_make_after_a_failure_runs_the_test_again(regress):
    command = ["make", "regression", "SIM=icarus", f"BENCHES={FAULTY}", "TEST=Mismatches"]
    logs = set()
    for _ in range(2):
        run = regress.run(command)
        assert run.status != 0
        assert run.only_test["status"] == "failed"
        logs.add(run.only_test["log"])
    assert len(logs) == 2


@pytest.mark.parametrize(
    ("selection", "hint"),
    [
        ({"test": "Cuonts"}, "Did you mean Counts"),
        ({"test": "Counts,Nothing*"}, "No test matches 'Nothing*'"),
        ({"dut": "countre"}, "Did you mean counter"),
        ({"test": "Counts", "shard": "1/2"}, "has no test"),
    ],
)
def test_a_filter_that_matches_nothing_fails(regress, selection, hint):
    regress(**selection).assert_refused(hint)


def test_exactly_256_failures_do_not_wrap_the_exit_status(regress, counter):
    (counter / "counter.sv").write_text("module counter(;")
    run = regress(counter, test="Counts", seeds=256)
    assert run.output.endswith("0 passed, 256 failed, 0 skipped\n")
    run.assert_failed("the build failed")


def test_a_logged_error_fails(regress):
    regress(test="LogsAnError").assert_failed("error logged: something is wrong")


def test_a_test_without_an_objection_fails(regress):
    regress(test="RaisesNoObjection").assert_failed("raised no objection")


@both_simulators
def test_a_failed_rtl_assertion_fails(regress, sim):
    run = regress(sim=sim, test="TripsAnAssertion")
    run.assert_failed("RTL error", "counter.sv:34", "planted assertion")
    assert run.only_test["time_ns"] == 105


def test_a_register_mirror_mismatch_fails_although_it_returns_ok(regress):
    run = regress(test="MirrorsAWrongRegister")
    run.assert_failed("error logged")
    assert "mirror returned UVM_IS_OK" in Path(run.only_test["log"]).read_text()


@pytest.mark.parametrize(("fault", "channel"), [(1, "axil_b"), (2, "axil_r")])
def test_a_subordinate_that_drops_a_stalled_response_fails(regress, fault, channel):
    run = regress(WORKING, dut="axi_registers", test="WriteThenRead", params=f"Fault={fault}")
    run.assert_failed(f"{channel} did not hold its beat until ready", "valid low")
