"""Where builds and simulations run. This one uses the machine's own cores."""

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Protocol

from quadring_dv.runner.build import Build, build
from quadring_dv.runner.execute import execute
from quadring_dv.runner.jobs import Design, Job, Result
from quadring_dv.runner.processes import Processes


class Executor(Protocol):
    slots: int
    """How many pieces of work it should be given at once."""

    def build(self, design: Design, make_jobs: int) -> Future[Build]: ...

    def execute(self, job: Job, product: Path, folder: Path) -> Future[Result]: ...

    def close(self) -> None:
        """Kills whatever still runs."""


class LocalExecutor:
    def __init__(self, slots: int) -> None:
        self.slots = slots
        self._pool = ThreadPoolExecutor(slots)
        self._processes = Processes()

    def build(self, design: Design, make_jobs: int) -> Future[Build]:
        return self._pool.submit(build, design, self._processes, make_jobs)

    def execute(self, job: Job, product: Path, folder: Path) -> Future[Result]:
        return self._pool.submit(execute, job, product, folder, self._processes)

    def close(self) -> None:
        self._processes.stop()
        self._pool.shutdown()
