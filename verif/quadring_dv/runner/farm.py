"""Runs builds and simulations on a dask.distributed cluster that shares this file system."""

import functools
import logging
import os
import sys
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from quadring.errors import QuadringError
from quadring.toolchain import cache_root, rtl_root
from quadring.toolchain.settings import overridden
from quadring_dv.results.jobs import Job, Result
from quadring_dv.results.status import Status
from quadring_dv.sim.build import Build, builds_root
from quadring_dv.sim.execute import execute
from quadring_dv.sim.processes import Processes

_CONNECT_SECONDS = 10
_SUBMITTED_AT_ONCE = 1000
_PASSED_ON = ("QUADRING_TOOLS", "QUADRING_DATA", "COCOTB_LOG_LEVEL")
_processes_by_run: dict[str, Processes] = {}
"""Filled on the workers."""

OutcomeT = TypeVar("OutcomeT")


@dataclass(frozen=True)
class _Run:
    """What a worker must take from the regression, whatever its own environment says."""

    name: str
    library: Path
    builds: Path
    settings: dict[str, str]

    def perform(self, task: Callable[[Processes], OutcomeT]) -> OutcomeT:
        if Path(__file__).resolve() != self.library or not self.builds.is_dir():
            raise QuadringError(
                f"A worker runs {__file__}, or cannot see {self.builds}. Start the workers from "
                "this installation, on machines that share its folders."
            )
        with overridden(self.settings):
            return task(_processes_by_run.setdefault(self.name, Processes()))


class FarmExecutor:
    slots = _SUBMITTED_AT_ONCE
    cores = 1  # for a build, like any other task

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client  # optional, and slow to import
        except ImportError as error:
            raise QuadringError("A farm needs dask: pip install distributed") from error
        logging.getLogger("distributed").setLevel(logging.ERROR)
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise QuadringError(
                f"No dask scheduler answers at {address}: {error}. "
                "Start one with `dask scheduler`, and name it as tcp://HOST:PORT."
            ) from error
        if not self._client.nthreads():
            print(f"Waiting for workers to join {address}", file=sys.stderr)
        builds_root().mkdir(parents=True, exist_ok=True)
        self._run = _Run(uuid.uuid4().hex, Path(__file__).resolve(), builds_root(), _settings())
        self._pending: set[Any] = set()

    def execute(self, job: Job, built: Build, folder: Path) -> Future[Result]:
        task = functools.partial(_execute, job, built, folder)
        return self.submit(task, lambda why: Result(job, Status.FAILED, why))

    def close(self) -> None:
        with suppress(Exception):  # a scheduler that has gone has nothing left to stop
            if self._client.status == "running":
                self._client.cancel(list(self._pending))
                self._client.run(_stop, self._run.name, on_error="ignore")
        self._client.close()

    def submit(
        self, task: Callable[[Processes], OutcomeT], lost: Callable[[str], OutcomeT]
    ) -> Future[OutcomeT]:
        """The future resolves once, however often the cluster had to run the task."""
        outcome: Future[OutcomeT] = Future()

        def resolve(remote: Any) -> None:
            self._pending.discard(remote)
            try:
                outcome.set_result(remote.result())
            except QuadringError as error:
                outcome.set_exception(error)
            except BaseException as error:  # a cancelled task raises no Exception
                outcome.set_result(lost(f"the farm lost this job: {type(error).__name__}"))

        # A partial keeps dask from taking the arguments apart in search of other tasks.
        call = functools.partial(self._run.perform, task)
        try:
            remote = self._client.submit(call, key=f"quadring-{uuid.uuid4().hex}")
        except Exception as error:  # dask has no narrower one for a lost scheduler
            outcome.set_result(lost(f"the farm lost this job: {type(error).__name__}"))
        else:
            self._pending.add(remote)
            remote.add_done_callback(resolve)
        return outcome


def _settings() -> dict[str, str]:
    """A worker keeps its own `QUADRING_TOOLS` only if the client has none."""
    settings = {name: os.environ[name] for name in _PASSED_ON if os.environ.get(name)}
    if settings.get("QUADRING_TOOLS", "system") != "system":
        settings["QUADRING_TOOLS"] = str(Path(settings["QUADRING_TOOLS"]).absolute())
    return settings | {"QUADRING_BUILD": str(cache_root()), "QUADRING_RTL": str(rtl_root())}


def _execute(job: Job, built: Build, folder: Path, processes: Processes) -> Result:
    # The simulator of a worker that died may still be writing to an earlier attempt's folder.
    return execute(job, built, folder / uuid.uuid4().hex[:6], processes)


def _stop(name: str) -> None:
    """The stopped entry stays, so that a task on its way to this worker does not start."""
    _processes_by_run.setdefault(name, Processes()).stop()
