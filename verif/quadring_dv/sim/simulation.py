"""What runs inside the simulator: the one test that `job.json` in the working folder names."""

import gc
import json
from pathlib import Path
from typing import Any

import cocotb
from pyuvm import ObjectionHandler, uvm_root

from quadring_dv.results.jobs import DESIGN_FILE, JOB_FILE
from quadring_dv.results.status import Status
from quadring_dv.sim.discovery import load_bench
from quadring_dv.sim.forks import die_with_parent
from quadring_dv.sim.plain_tests import plain_tests_of_job
from quadring_dv.sim.recorder import Recorder, explain
from quadring_dv.sim.seeding import seed_everything
from quadring_dv.tb.checks import CheckError, SkipTest
from quadring_dv.tb.context import context
from quadring_dv.tb.idle_clocks import IdleClocks
from quadring_dv.tb.ports import Direction, Port, Role
from quadring_dv.tb.transcript import latest_transfers

gc.set_threshold(20_000)  # a test makes many small objects, and few cycles


def tests_of_job() -> dict[str, Any]:
    """The cocotb tests to run, in order, by any names."""
    die_with_parent()
    job = json.loads(Path(JOB_FILE).read_text())
    recorder = Recorder(exits=job.get("exits_at_verdict", False))
    _set_context(job)
    if job["is_plain"]:
        return plain_tests_of_job(job, recorder)

    @cocotb.test(name=job["test"])
    async def run_job(dut: object) -> None:
        await _run_bench_test(job, recorder)

    return {"run_job": run_job}


def _set_context(job: dict[str, Any]) -> None:
    design = json.loads(Path(job["build"], DESIGN_FILE).read_text())
    context.name, context.seed = Path(job["folder"]).name, job["stimulus_seed"]
    context.parameters, context.is_wrapped = design["parameters"], design["is_wrapped"]
    context.instance_parameters = design["instance_parameters"]
    context.instance_modules = design["instance_modules"]
    context.ports = {
        path: {
            name: Port(Direction(direction), width, elements, Role(role), active)
            for name, (direction, width, elements, role, active) in ports.items()
        }
        for path, ports in design["ports"].items()
    }
    context.counts_toggles, context.usual_ns = job["counts_toggles"], job.get("usual_ns")
    context.is_verbose, context.is_tracing = job["is_verbose"], job.get("is_tracing", False)


async def _run_bench_test(job: dict[str, Any], recorder: Recorder) -> None:
    def on_exception(error: BaseException) -> None:
        status = Status.SKIPPED if isinstance(error, SkipTest) else Status.FAILED
        recorder.record(status, explain(error))

    recorder.watch(lambda message: recorder.record(Status.FAILED, message), on_exception)
    loaded = load_bench(Path(job["folder"]), job["seed"])
    context.bench = loaded.bench
    seed_everything(context.seed)
    clocks = IdleClocks()
    recorder.remarks = lambda: [clocks.complaint(), latest_transfers()]
    await uvm_root().run_test(loaded.tests[job["test"]])
    if not ObjectionHandler().objection_raised:
        raise CheckError("the test raised no objection, so it ended before it began")
    if complaint := clocks.complaint():
        raise CheckError(complaint)
    in_hierarchy = list(uvm_root().uvm_test_top.hierarchy)
    for scoreboard in context.scoreboards:
        if scoreboard not in in_hierarchy:  # pyuvm has not called it
            scoreboard.check_phase()
    if not context.checks:
        raise CheckError("the test checked nothing: no scoreboard match and no check()")
    recorder.record(Status.PASSED)
