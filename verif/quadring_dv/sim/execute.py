"""Runs one job and judges it. A test passes only if every witness agrees that it did."""

import functools
import json
import os
import re
import signal
import sys
import time
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import find_libpython
from cocotb_tools import config as cocotb_config

from quadring.errors import QuadringError
from quadring.toolchain import cache_root, tool_environment
from quadring_dv.results.jobs import JOB_FILE, LOG_FILE, WAVES_FILE, Job, Result
from quadring_dv.results.outcome import Outcome
from quadring_dv.results.status import Status
from quadring_dv.sim.build import Build
from quadring_dv.sim.data_files import stage
from quadring_dv.sim.log_errors import hdl_errors
from quadring_dv.sim.processes import Processes
from quadring_dv.sim.simulators import BACKENDS
from quadring_dv.sim.warm import WarmSimulator
from quadring_dv.tb.checks import is_allowed

# Settings from the shell or from make that cocotb would act on, or that switch `assert` off.
_IGNORED_SETTING = re.compile(
    r"COCOTB_(?!LOG_LEVEL)|PYGPI_|GPI_USERS|(COVERAGE|RANDOM_SEED|TESTCASE|PYTHONOPTIMIZE)$"
)
_NEEDS_ORDER = "it fails alone, and passes after the tests before it"


def execute(job: Job, built: Build, folder: Path, processes: Processes | WarmSimulator) -> Result:
    """A failure may get a second run: one that traces it, or one after the tests before it."""
    alone = _attempt(job, built, prepare(job, built, folder), processes)
    assert alone.folder is not None
    outcome = Outcome.load(alone.folder)
    if alone.status == Status.FAILED and outcome.wants_trace and not job.design.stand_ins:
        again = prepare(job, built, folder.with_name(f"{folder.name}.traced"), is_tracing=True)
        traced = _attempt(job, built, again, processes)
        return traced if traced.status == Status.FAILED else alone
    # A plain test may build on those before it, as cocotb's flow lets it.
    if alone.status != Status.FAILED or not outcome.lacks_predecessors:
        return alone
    again = prepare(job, built, folder.with_name(f"{folder.name}.in_order"), in_order=True)
    in_order = _attempt(job, built, again, processes)
    return replace(in_order, message=_NEEDS_ORDER) if in_order.status == Status.PASSED else alone


def _attempt(job: Job, built: Build, folder: Path, processes: Processes | WarmSimulator) -> Result:
    assert built.product is not None
    log = folder / LOG_FILE
    start = time.monotonic()
    command = BACKENDS[job.design.simulator].run_command(built.product, job)
    exit_status = processes.run(
        command, folder, job_environment(job, built), log, job.timeout_seconds
    )
    seconds = time.monotonic() - start
    outcome = Outcome.load(folder)
    status, message = _judge(job, exit_status, outcome, folder)
    time_ns = outcome.time_ns if message == outcome.message else None
    # An RTL error explains whatever went wrong after it, and fails a test that seemed to pass.
    if hdl_error := first_hdl_error(job, outcome, log):
        status, (message, time_ns) = Status.FAILED, hdl_error
    return Result(
        *(job, status, message, seconds, time_ns, outcome.checks, log, folder),
        build=built.product.parent,
        waves=folder / WAVES_FILE if (folder / WAVES_FILE).exists() else None,
        scoreboards=tuple(outcome.scoreboards.items()),
        tool_version=built.tool_version,
    )


def prepare(job: Job, built: Build, folder: Path, **extras: object) -> Path:
    """Returns the folder to run in, which has the data files and tells the simulator what to do."""
    assert built.product is not None
    folder = stage(built.data, folder)
    description = {
        "folder": str(job.design.folder),
        "build": str(built.product.parent),
        "bytecode": str(cache_root() / "bytecode"),
        "test": job.test,
        "is_plain": job.is_plain,
        "seed": job.seed,
        "parameters": dict(job.design.parameters),
        "stimulus_seed": job.stimulus_seed,
        "is_verbose": job.is_verbose,
        "counts_toggles": job.design.has_toggle_coverage,
    }
    (folder / JOB_FILE).write_text(json.dumps(description | extras))
    return folder


def job_environment(job: Job, built: Build) -> dict[str, str]:
    inherited = tool_environment()
    # Plain tests read these, which cocotb's makefiles or cocotb-test would set.
    own = {f"PARAM_{name}": str(value) for name, value in job.design.parameters}
    own |= {"SIM": job.design.simulator, "TOPLEVEL_LANG": "verilog", "TOPLEVEL": built.top}
    own |= job.design.inputs.environment
    return {
        **{name: value for name, value in inherited.items() if not _IGNORED_SETTING.match(name)},
        **BACKENDS[job.design.simulator].environment,
        **own,
        "GPI_USERS": f"{libpython()};{cocotb_config.pygpi_entry_point()}",
        "PYGPI_PYTHON_BIN": sys.executable,
        "PYTHONPATH": ":".join(path for path in sys.path if path),
        "PYTHONHASHSEED": "0",  # or the order of a set would change the stimulus
        "PYTHONUNBUFFERED": "1",
        "OPENBLAS_NUM_THREADS": "1",
        "COCOTB_TEST_MODULES": "quadring_dv.sim.entry",
        "COCOTB_ANSI_OUTPUT": "0",
        "COCOTB_REWRITE_ASSERTION_FILES": "",  # rewriting every import doubles the start-up time
        "COCOTB_TOPLEVEL": built.top,
        "COCOTB_RANDOM_SEED": str(job.simulator_seed),
    }


@functools.cache
def libpython() -> str:
    library = os.environ.get("LIBPYTHON_LOC") or find_libpython.find_libpython()
    if library is None:
        raise QuadringError(
            "cocotb needs Python's shared library, and this Python has none. "
            "Install libpython3, or set LIBPYTHON_LOC to it."
        )
    return str(library)


def first_hdl_error(job: Job, outcome: Outcome, log: Path) -> tuple[str, float | None] | None:
    """The message, and its time in nanoseconds if the simulator gave one."""
    for message, steps in () if outcome.expects_stop else hdl_errors(log):
        if not is_allowed(message, job.design.inputs.allowed_errors):
            return f"RTL error: {message}", None if steps is None else steps / outcome.steps_per_ns
    return None


def _judge(job: Job, exit_status: int | None, outcome: Outcome, folder: Path) -> tuple[Status, str]:
    if outcome.status == Status.FAILED:
        return Status.FAILED, outcome.message
    if exit_status is None:
        return (
            Status.FAILED,
            f"hung: still running after {job.timeout_seconds:g} s of wall-clock time",
        )
    # Verilator exits with 1 after any error, even one that the bench allows.
    has_allowed_errors = exit_status == 1 and any(hdl_errors(folder / LOG_FILE))
    if exit_status and not (outcome.expects_stop or has_allowed_errors):
        if exit_status < 0:
            return Status.FAILED, f"the simulator crashed: {signal.strsignal(-exit_status)}"
        return Status.FAILED, f"the simulator exited with status {exit_status}{_last_words(folder)}"
    if outcome.status == Status.SKIPPED:
        return Status.SKIPPED, outcome.message
    # A plain test's outcome is cocotb's own verdict.
    if outcome.status != Status.PASSED or not (job.is_plain or _cocotb_passed(folder)):
        return Status.FAILED, f"the simulation ended before the test did{_last_words(folder)}"
    return Status.PASSED, outcome.message


def _last_words(folder: Path) -> str:
    lines = (folder / LOG_FILE).read_text(errors="replace").strip().splitlines()
    return "".join(f"\n  {line.strip()}" for line in lines[-3:])


def _cocotb_passed(folder: Path) -> bool:
    try:
        cases = list(ElementTree.parse(folder / "results.xml").iter("testcase"))
    except (OSError, ElementTree.ParseError):
        return False
    return len(cases) == 1 and all(
        cases[0].find(t) is None for t in ("failure", "error", "skipped")
    )
