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
from quadring_dv.results.outcome import Outcome
from quadring_dv.results.status import Status
from quadring_dv.sim.build import Build, build
from quadring_dv.sim.execute import first_hdl_error, job_environment, prepare
from quadring_dv.sim.processes import Processes
from quadring_dv.sim.simulators import BACKENDS
from quadring_dv.sim.workspace import store_text

_SLOWDOWN = 10
"""A trial times out at this many times the CPU time of its control, plus `_GRACE_SECONDS`."""
_GRACE_SECONDS = 3
_LIMIT_SIGNALS = (signal.SIGKILL, signal.SIGXCPU, signal.SIGALRM)


class BuildError(QuadringError):
    pass


@dataclass(frozen=True)
class Trial:
    status: Status
    timed_out: bool
    """Whether it failed only by taking too long."""
    message: str
    time_ns: float
    cpu_seconds: float
    log: Path
    lacks_predecessors: bool


class Rig(ExitStack):
    """One build of each configuration with all of `mutants` in it, and a simulator for each."""

    def __init__(
        self, source: Source, mutants: Sequence[Mutant], folder: Path, processes: Processes
    ) -> None:
        super().__init__()
        self._numbers = {None: 0} | {mutant: n for n, mutant in enumerate(mutants, 1)}
        self._folder = folder
        self._processes = processes
        self._servers: dict[tuple[Design, bool], socket.socket] = {}
        self._in_order: set[Job] = set()
        self._builds: dict[Design, Build] = {}
        sources = {each.path: each for each in (source, *(mutant.source for mutant in mutants))}
        files = {path.name: with_switches(each, mutants) for path, each in sources.items()}
        stored = store_text(cache_root() / "mutation" / "sources", files)
        self._stand_ins = tuple((path, stored / path.name) for path in sources)

    def run(self, job: Job, mutant: Mutant | None, control: Trial | None = None) -> Trial:
        """The unmutated `control` of the same job sets the limits."""
        trial = self._run(job, mutant, control)
        if control is None and trial.lacks_predecessors and trial.status == Status.FAILED:
            self._in_order.add(job)  # as a regression would
            return self._run(job, mutant, control)
        return trial

    def _run(self, job: Job, mutant: Mutant | None, control: Trial | None) -> Trial:
        server = self._server(job)
        folder = Path(mkdtemp(prefix=f"{job.subfolder.name}.", dir=self._folder))
        usual_ns = control.time_ns if control else None
        built = self.build(job.design)
        extras = {"usual_ns": usual_ns, "in_order": job in self._in_order}
        folder = prepare(job, built, folder, exits_at_verdict=True, **extras)
        (folder / SWITCH_FILE).write_text(f"{self._numbers[mutant]}\n")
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
        outcome, log = Outcome.load(folder), folder / LOG_FILE
        status, timed_out = outcome.status or Status.FAILED, False
        message = outcome.message if outcome.status else "crashed"
        if hdl_error := first_hdl_error(job, outcome, log):
            status, message = Status.FAILED, hdl_error[0]
        elif message.startswith("watchdog"):
            timed_out, message = True, "the test ran far longer than its control"
        elif not outcome.status and -exit_status in _LIMIT_SIGNALS:
            timed_out, message = True, "the simulator hung"
        time_ns, is_alone = outcome.time_ns or 0, outcome.lacks_predecessors
        return Trial(status, timed_out, message, time_ns, cpu_seconds, log, is_alone)

    def build(self, design: Design) -> Build:
        if design not in self._builds:
            mutated = replace(design, stand_ins=self._stand_ins)
            self._builds[design] = build(mutated, self._processes)
        if self._builds[design].product is None:
            raise BuildError(self._builds[design].error)
        return self._builds[design]

    def _server(self, job: Job) -> socket.socket:
        if (job.design, job.is_plain) not in self._servers:
            built = self.build(job.design)
            assert built.product is not None
            command = BACKENDS[job.design.simulator].run_command(built.product, job)
            ours, theirs = socket.socketpair()
            folder = prepare(job, built, Path(mkdtemp(dir=self._folder)))
            environment = job_environment(job, built)
            environment["COCOTB_TEST_MODULES"] = "quadring_dv.mutation.fork_server"
            log = self._folder / LOG_FILE
            with theirs:
                server = self._processes.serving(command, folder, environment, log, theirs.fileno())
                self.enter_context(server)
            self._servers[job.design, job.is_plain] = self.enter_context(ours)
        return self._servers[job.design, job.is_plain]
