"""The agents against small designs: right ones pass under both simulators, and wrong ones fail."""

from runner_harness import WORKING, both_simulators


@both_simulators
def test_working_designs_pass(regress, sim):
    regress(WORKING, sim).assert_passed()


def test_both_simulators_see_the_same_cycles(regress):
    def endings(sim):
        tests = regress(WORKING, sim, dut="memory_copier").summary["tests"]
        return [(test["time_ns"], test["checks"]) for test in tests]

    assert endings("icarus") == endings("verilator")


@both_simulators
def test_a_write_response_before_the_data_fails(regress, sim):
    run = regress(WORKING, sim, dut="axi_registers", test="WriteThenRead", params="Fault=3")
    run.assert_failed("axi_lite_checker.sv", "axil_bvalid is high before its request was accepted")


def test_a_request_dropped_before_its_grant_fails(regress):
    run = regress(WORKING, dut="memory_copier", params="Fault=1")
    run.assert_failed("did not hold its request until the grant", "no request")
