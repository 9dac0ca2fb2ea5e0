"""Where builds and simulations run: on this machine's cores, or on a farm."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import Protocol, TypeVar

from quadring_dv.results.jobs import Design, Job, Result
from quadring_dv.runner.farm import FarmExecutor
from quadring_dv.sim.build import Build
from quadring_dv.sim.execute import execute
from quadring_dv.sim.processes import Processes
from quadring_dv.sim.warm import WarmSimulator

OutcomeT = TypeVar("OutcomeT")


class Executor(Protocol):
    slots: int
    """How many pieces of work it should be given at once."""
    cores: int
    """How many cores those pieces may share out among themselves."""

    def submit(
        self, task: Callable[[Processes], OutcomeT], lost: Callable[[str], OutcomeT]
    ) -> Future[OutcomeT]:
        """`lost` makes the outcome of a task that could not be run, from the reason."""

    def execute(self, job: Job, built: Build, folder: Path) -> Future[Result]: ...

    def close(self) -> None:
        """Kills whatever still runs."""


@dataclass(frozen=True)
class Resources:
    jobs: int
    scheduler: str | None = None
    failure_waves: int = 0
    """How many kinds of failure to run again with waves."""

    def executor(self, *, warm: bool = False) -> Executor:
        return FarmExecutor(self.scheduler) if self.scheduler else LocalExecutor(self.jobs, warm)


class LocalExecutor:
    """With `warm`, a build's tests are forks of one loaded simulation."""

    def __init__(self, slots: int, warm: bool = False) -> None:
        self.slots = self.cores = slots
        self._pool = ThreadPoolExecutor(slots)
        self._processes = Processes()
        self._warm = warm
        self._idle: list[tuple[Design, WarmSimulator]] = []  # the longest unused first
        self._simulators: list[WarmSimulator] = []
        self._lock = Lock()

    def submit(
        self, task: Callable[[Processes], OutcomeT], lost: Callable[[str], OutcomeT]
    ) -> Future[OutcomeT]:
        return self._pool.submit(task, self._processes)

    def execute(self, job: Job, built: Build, folder: Path) -> Future[Result]:
        return self._pool.submit(self._execute, job, built, folder)

    def _execute(self, job: Job, built: Build, folder: Path) -> Result:
        # Icarus has seeded cocotb before it can be forked, and plain tests draw from that seed.
        if not self._warm or (job.is_plain and job.design.simulator == "icarus"):
            return execute(job, built, folder, self._processes)
        simulator = self._take_simulator(job.design)
        try:
            return execute(job, built, folder, simulator)
        finally:
            with self._lock:
                self._idle.append((job.design, simulator))

    def _take_simulator(self, design: Design) -> WarmSimulator:
        """One that has this design loaded, if any such is idle."""
        with self._lock:
            designs = [loaded for loaded, _ in self._idle]
            if design in designs:
                return self._idle.pop(designs.index(design))[1]
            if len(self._simulators) == self.slots:
                return self._idle.pop(0)[1]
            self._simulators.append(WarmSimulator(self._processes, design.simulator))
            return self._simulators[-1]

    def close(self) -> None:
        self._processes.stop()
        self._pool.shutdown(cancel_futures=True)
        for simulator in self._simulators:
            simulator.close()
