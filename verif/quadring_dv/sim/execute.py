"""Runs one job and judges it. A test passes only if every witness agrees that it did."""

import functools
import json
import re
import signal
import sys
import time
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import find_libpython
from cocotb_tools import config as cocotb_config

from quadring.errors import QuadringError
from quadring.toolchain import tool_environment
from quadring_dv.results.jobs import JOB_FILE, LOG_FILE, OUTCOME_FILE, WAVES_FILE, Job, Result
from quadring_dv.sim.processes import Processes
from quadring_dv.sim.simulators import BACKENDS
from quadring_dv.sim.warm import WarmSimulator
from quadring_dv.tb.clocking import PS_PER_NS

# Icarus prints a failed assertion and carries on.
_HDL_ERROR = re.compile(r"(?:ERROR|FATAL|(?:\[\d+\] )?%(?:Error|Fatal)[-\w]*): *(.*)")
_HDL_TIME = re.compile(r"(?:\[| +Time: )(\d+)")
# Settings from the shell or from make that cocotb would act on.
_COCOTB_SETTING = re.compile(r"COCOTB_(?!LOG_LEVEL)|PYGPI_|GPI_USERS|(COVERAGE|RANDOM_SEED)$")


def execute(job: Job, product: Path, folder: Path, processes: Processes | WarmSimulator) -> Result:
    folder.mkdir(parents=True)
    describe_job(job, folder)
    environment = job_environment(job)
    log = folder / LOG_FILE
    start = time.monotonic()
    command = BACKENDS[job.design.simulator].run_command(product, job)
    exit_status = processes.run(command, folder, environment, log, job.timeout_seconds)
    seconds = time.monotonic() - start
    outcome = read_outcome(folder)
    status, message = _judge(job, exit_status, outcome, folder)
    time_ns = outcome.get("time_ns") if message == outcome.get("message") else None
    # An RTL error explains whatever went wrong after it, and fails a test that seemed to pass.
    if hdl_error := first_hdl_error(log):
        status, (message, time_ns) = "failed", hdl_error
    checks = outcome.get("checks", 0)
    waves = folder / WAVES_FILE if (folder / WAVES_FILE).exists() else None
    return Result(
        job, status, message, seconds, time_ns, checks, log, folder, product.parent, waves
    )


def describe_job(job: Job, folder: Path, **extras: object) -> None:
    """Tells the simulator that runs in `folder` what to do."""
    description = {
        "folder": str(job.design.folder),
        "test": job.test,
        "parameters": dict(job.design.parameters),
        "stimulus_seed": job.stimulus_seed,
        "counts_toggles": job.design.has_toggle_coverage,
    }
    (folder / JOB_FILE).write_text(json.dumps(description | extras))


def job_environment(job: Job) -> dict[str, str]:
    return {
        **simulation_environment(),
        **BACKENDS[job.design.simulator].environment,
        "COCOTB_TOPLEVEL": job.design.top,
        "COCOTB_RANDOM_SEED": str(job.simulator_seed),
    }


def read_outcome(folder: Path) -> dict[str, Any]:
    try:
        return json.loads((folder / OUTCOME_FILE).read_text())
    except (OSError, ValueError):
        return {}


@functools.cache
def simulation_environment() -> dict[str, str]:
    inherited = tool_environment()
    libpython = inherited.get("LIBPYTHON_LOC") or find_libpython.find_libpython()
    if libpython is None:
        raise QuadringError(
            "cocotb needs Python's shared library, and this Python has none. "
            "Install libpython3, or set LIBPYTHON_LOC to it."
        )
    return {name: value for name, value in inherited.items() if not _COCOTB_SETTING.match(name)} | {
        "GPI_USERS": f"{libpython};{cocotb_config.pygpi_entry_point()}",
        "PYGPI_PYTHON_BIN": sys.executable,
        "PYTHONPATH": ":".join(path for path in sys.path if path),
        "PYTHONHASHSEED": "0",  # or the order of a set would change the stimulus
        "PYTHONUNBUFFERED": "1",
        "OPENBLAS_NUM_THREADS": "1",
        "COCOTB_TEST_MODULES": "quadring_dv.sim.simulation",
        "COCOTB_ANSI_OUTPUT": "0",
        "COCOTB_REWRITE_ASSERTION_FILES": "",  # rewriting every import doubles the start-up time
    }


def _judge(
    job: Job, exit_status: int | None, outcome: dict[str, Any], folder: Path
) -> tuple[str, str]:
    if outcome.get("status") == "failed":
        return "failed", outcome["message"]
    if exit_status is None:
        return "failed", f"hung: still running after {job.timeout_seconds:g} s of wall-clock time"
    if exit_status < 0:
        return "failed", f"the simulator crashed: {signal.strsignal(-exit_status)}"
    if exit_status > 0:
        return "failed", f"the simulator exited with status {exit_status}{_last_words(folder)}"
    if outcome.get("status") == "skipped":
        return "skipped", outcome["message"]
    if outcome.get("status") != "passed" or not _cocotb_passed(folder / "results.xml"):
        return "failed", f"the simulation ended before the test did{_last_words(folder)}"
    return "passed", ""


def _last_words(folder: Path) -> str:
    lines = (folder / LOG_FILE).read_text(errors="replace").strip().splitlines()
    return "".join(f"\n  {line.strip()}" for line in lines[-3:])


def first_hdl_error(log: Path) -> tuple[str, float | None] | None:
    """The message, and its time in nanoseconds if the simulator gave one."""
    with log.open(errors="replace") as lines:
        for line in lines:
            if error := _HDL_ERROR.match(line):
                when = _HDL_TIME.match(line) or _HDL_TIME.match(next(lines, ""))
                return f"RTL error: {error[1]}", int(when[1]) / PS_PER_NS if when else None
    return None


def _cocotb_passed(results: Path) -> bool:
    try:
        cases = list(ElementTree.parse(results).iter("testcase"))
    except (OSError, ElementTree.ParseError):
        return False
    return len(cases) == 1 and all(
        cases[0].find(t) is None for t in ("failure", "error", "skipped")
    )
