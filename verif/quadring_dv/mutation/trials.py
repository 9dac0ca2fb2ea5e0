"""Runs one test against one mutant, in a fork of a simulator that is already loaded."""

import json
import math
import signal
import socket
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import mkdtemp

from quadring.errors import QuadringError
from quadring.toolchain import cache_root
from quadring_dv.mutation.mutants import SWITCH_FILE, Mutant, Source, with_switches
from quadring_dv.results.jobs import LOG_FILE, Design, Job
from quadring_dv.sim.build import build
from quadring_dv.sim.execute import describe_job, first_hdl_error, job_environment, read_outcome
from quadring_dv.sim.processes import Processes
from quadring_dv.sim.simulators import BACKENDS
from quadring_dv.sim.workspace import store_text

_SLOWDOWN = 10
"""A trial times out at this many times the CPU time of its control, plus `_GRACE_SECONDS`."""
_GRACE_SECONDS = 3


class BuildError(QuadringError):
    pass


@dataclass(frozen=True)
class Trial:
    status: str
    """`passed`, `skipped`, `failed` or `timeout`."""
    message: str
    time_ns: float
    cpu_seconds: float
    log: Path


class Rig(ExitStack):
    """One build of each configuration with all of `mutants` in it, and a simulator for each."""

    def __init__(
        self, source: Source, mutants: Sequence[Mutant], folder: Path, processes: Processes
    ) -> None:
        super().__init__()
        self._numbers = {None: 0} | {mutant: n for n, mutant in enumerate(mutants, 1)}
        self._folder = folder
        self._processes = processes
        self._servers: dict[Design, socket.socket] = {}
        headers = {
            file.name: file.read_text(errors="replace")
            for file in source.path.parent.iterdir()
            if file.suffix in (".svh", ".vh")
        }
        files = {source.path.name: with_switches(source, mutants), **headers}
        self._sources = store_text(cache_root() / "mutation" / "sources", files)

    def run(self, job: Job, mutant: Mutant | None, control: Trial | None = None) -> Trial:
        """The unmutated `control` of the same job sets the limits."""
        server = self._server(job)
        folder = Path(mkdtemp(prefix=f"{job.test}.", dir=self._folder))
        (folder / SWITCH_FILE).write_text(f"{self._numbers[mutant]}\n")
        usual_ns = control.time_ns if control else None
        describe_job(job, folder, exits_at_verdict=True, usual_ns=usual_ns)
        limit = _GRACE_SECONDS + _SLOWDOWN * control.cpu_seconds if control else math.inf
        request = {
            "folder": str(folder),
            "seconds": math.ceil(job.timeout_seconds),
            "cpu_seconds": math.ceil(min(limit, job.timeout_seconds)),
        }
        reply = ""
        with suppress(ConnectionError):
            server.sendall(json.dumps(request).encode() + b"\n")
            reply = server.makefile().readline()
        self._processes.check_not_stopping()
        if not reply:
            raise QuadringError(f"the simulator stopped: see {self._folder / LOG_FILE}")
        exit_status, cpu_seconds = json.loads(reply)
        outcome, log = read_outcome(folder), folder / LOG_FILE
        status, message = outcome.get("status", "failed"), outcome.get("message", "crashed")
        if hdl_error := first_hdl_error(log):
            status, message = "failed", hdl_error[0]
        elif message.startswith("watchdog"):
            status, message = "timeout", "the test ran far longer than its control"
        elif not outcome and -exit_status in (signal.SIGKILL, signal.SIGXCPU, signal.SIGALRM):
            status, message = "timeout", "the simulator hung"
        return Trial(status, message, outcome.get("time_ns", 0), cpu_seconds, log)

    def product(self, design: Design) -> Path:
        built = build(replace(design, search=(self._sources, *design.search)), self._processes)
        if built.product is None:
            raise BuildError(built.error)
        return built.product

    def _server(self, job: Job) -> socket.socket:
        if job.design not in self._servers:
            command = BACKENDS[job.design.simulator].run_command(self.product(job.design), job)
            ours, theirs = socket.socketpair()
            folder = Path(mkdtemp(dir=self._folder))
            describe_job(job, folder)
            environment = job_environment(job)
            environment["COCOTB_TEST_MODULES"] = "quadring_dv.mutation.fork_server"
            log = self._folder / LOG_FILE
            with theirs:
                server = self._processes.serving(command, folder, environment, log, theirs.fileno())
                self.enter_context(server)
            self._servers[job.design] = self.enter_context(ours)
        return self._servers[job.design]
