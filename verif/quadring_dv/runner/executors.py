"""Where builds and simulations run. This one uses the machine's own cores."""

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from threading import get_ident
from typing import Protocol

from quadring_dv.results.jobs import Design, Job, Result
from quadring_dv.sim.build import Build, build
from quadring_dv.sim.execute import execute
from quadring_dv.sim.processes import Processes
from quadring_dv.sim.warm import WarmSimulator


class Executor(Protocol):
    slots: int
    """How many pieces of work it should be given at once."""

    def build(self, design: Design, make_jobs: int) -> Future[Build]: ...

    def execute(self, job: Job, product: Path, folder: Path) -> Future[Result]: ...

    def close(self) -> None:
        """Kills whatever still runs."""


class LocalExecutor:
    """With `warm`, which needs Verilator, a build's tests are forks of one loaded simulation."""

    def __init__(self, slots: int, *, warm: bool = False) -> None:
        self.slots = slots
        self._pool = ThreadPoolExecutor(slots)
        self._processes = Processes()
        self._warm = warm
        self._simulators: dict[int, WarmSimulator] = {}  # by thread

    def build(self, design: Design, make_jobs: int) -> Future[Build]:
        return self._pool.submit(build, design, self._processes, make_jobs)

    def execute(self, job: Job, product: Path, folder: Path) -> Future[Result]:
        return self._pool.submit(self._execute, job, product, folder)

    def _execute(self, job: Job, product: Path, folder: Path) -> Result:
        if not self._warm:
            return execute(job, product, folder, self._processes)
        simulator = self._simulators.setdefault(get_ident(), WarmSimulator(self._processes))
        return execute(job, product, folder, simulator)

    def close(self) -> None:
        self._processes.stop()
        self._pool.shutdown()
        for simulator in self._simulators.values():
            simulator.close()
