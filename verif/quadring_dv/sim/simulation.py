"""What cocotb runs inside the simulator: one test, named by `job.json` in the working folder."""

import ctypes
import json
import logging
import os
import traceback
from pathlib import Path
from typing import Any

import cocotb
from cocotb.regression import SimFailure
from cocotb.simtime import get_sim_time
from pyuvm import ObjectionHandler, uvm_root

from quadring_dv.results.jobs import JOB_FILE, OUTCOME_FILE
from quadring_dv.sim.discovery import load_bench
from quadring_dv.sim.forks import die_with_parent
from quadring_dv.tb.checks import CheckError, SkipTest
from quadring_dv.tb.context import context
from quadring_dv.tb.covergroup import Covergroup
from quadring_dv.tb.fsm import FsmMonitor
from quadring_dv.tb.signals import find_handle


class Outcome:
    """Tells the runner how the test ended. The first verdict stands, unless it was a pass."""

    def __init__(self, *, exits: bool = False) -> None:
        self._exits = exits
        self.status: str | None = None
        self._path = Path(OUTCOME_FILE).resolve()

    def record(self, status: str, message: str = "") -> None:
        if self.status not in (None, "passed"):
            return
        self.status = status
        top = uvm_root().uvm_test_top
        components = list(top.hierarchy) if top is not None else []
        outcome = {
            "status": status,
            "message": message,
            "time_ns": get_sim_time("ns"),
            "checks": context.checks,
            "functional": {
                point: bins
                for group in components
                if isinstance(group, Covergroup)
                for point, bins in group.hits().items()
            },
            "fsm": [
                {"module": m.fsm.module or context.name, "signal": m.fsm.signal, "arcs": m.hits}
                for m in components
                if isinstance(m, FsmMonitor)
            ],
        }
        self._path.write_text(json.dumps(outcome))
        if self._exits:
            # A forked simulator lacks the threads that its own shutdown would wait for.
            ctypes.CDLL(None).fflush(None)
            os._exit(0)

    def watch_logging(self) -> None:
        """Fails the test on any error record, whichever logger it goes to.

        A handler would miss pyuvm's loggers, which do not propagate. This also sees cocotb's report
        of an exception, which is the only place where one from a background task shows up.
        """
        make_record = logging.getLogRecordFactory()

        def make_and_inspect(*arguments: Any, **keywords: Any) -> logging.LogRecord:
            record = make_record(*arguments, **keywords)
            if record.name == "cocotb.regression" and record.exc_info and record.exc_info[1]:
                error = record.exc_info[1]
                self.record("skipped" if isinstance(error, SkipTest) else "failed", _explain(error))
            elif record.levelno >= logging.ERROR:
                self.record("failed", f"error logged: {record.getMessage()}")
            return record

        logging.setLogRecordFactory(make_and_inspect)


def _explain(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, CheckError | SkipTest):
        return str(error)
    if isinstance(error, SimFailure):
        return "the simulation ended before the test did: look for a $finish or a stopped clock"
    text = "".join(traceback.format_exception_only(error)).strip()
    frames = traceback.extract_tb(error.__traceback__)
    # The bench's own line says more than one inside a library.
    frames_in_bench = [frame for frame in frames if Path(frame.filename).name == "bench.py"]
    for frame in (frames_in_bench or frames)[-1:]:
        text += f"\n  {frame.filename}:{frame.lineno}: {frame.line}"
    return text


def _check_parameters(parameters: dict[str, int]) -> None:
    """Icarus only warns about a parameter that the top lacks."""
    for name, wanted in parameters.items():
        try:
            handle = find_handle(name)
        except AttributeError:
            raise CheckError(f"{cocotb.top._name} has no parameter {name}") from None
        if (int(handle.value) - wanted) % (1 << len(handle)) or wanted >> len(handle) > 0:
            raise CheckError(f"parameter {name} was built as {int(handle.value)}, not {wanted}")


@cocotb.test()
async def run_job(dut: object) -> None:
    die_with_parent()
    job = json.loads(Path(JOB_FILE).read_text())
    outcome = Outcome(exits=job.get("exits_at_verdict", False))
    outcome.watch_logging()
    loaded = load_bench(Path(job["folder"]))
    context.name, context.bench, context.seed = loaded.name, loaded.bench, job["stimulus_seed"]
    context.counts_toggles = job.get("counts_toggles", False)
    context.usual_ns = job.get("usual_ns")
    _check_parameters(job["parameters"])
    await uvm_root().run_test(loaded.tests[job["test"]])
    if not ObjectionHandler().objection_raised:
        raise CheckError("the test raised no objection, so it ended before it began")
    if not context.checks:
        raise CheckError("the test checked nothing: no scoreboard match and no check()")
    outcome.record("passed")
