"""Runs builds and simulations on a dask.distributed cluster that shares this file system."""

import functools
import logging
import os
import sys
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from quadring.errors import QuadringError
from quadring.toolchain import rtl_root
from quadring_dv.results.jobs import Design, Job, Result
from quadring_dv.sim.build import Build, build, builds_root
from quadring_dv.sim.execute import execute
from quadring_dv.sim.processes import Processes

_CONNECT_SECONDS = 10
_SUBMITTED_AT_ONCE = 1000
_PASSED_ON = ("QUADRING_DATA", "COCOTB_LOG_LEVEL")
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

    def processes(self) -> Processes:
        if Path(__file__).resolve() != self.library or not self.builds.is_dir():
            raise QuadringError(
                f"A worker runs {__file__}, or cannot see {self.builds}. Start the workers from "
                "this installation, on machines that share its folders."
            )
        processes = _processes_by_run.setdefault(self.name, Processes())
        processes.settings = self.settings
        return processes


class FarmExecutor:
    slots = _SUBMITTED_AT_ONCE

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
        settings = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
        self._run = _Run(uuid.uuid4().hex, Path(__file__).resolve(), builds_root(), settings)
        self._pending: set[Any] = set()

    def build(self, design: Design, make_jobs: int) -> Future[Build]:
        """A build gets one core, like any other task, so `make_jobs` has no use."""
        design = replace(design, search=(*design.search, rtl_root()))
        return self._submit(lambda why: Build(None, error=why), _build, design)

    def execute(self, job: Job, product: Path, folder: Path) -> Future[Result]:
        return self._submit(lambda why: Result(job, "failed", why), _execute, job, product, folder)

    def close(self) -> None:
        with suppress(Exception):  # a scheduler that has gone has nothing left to stop
            if self._client.status == "running":
                self._client.cancel(list(self._pending))
                self._client.run(_stop, self._run.name, on_error="ignore")
        self._client.close()

    def _submit(
        self, lost: Callable[[str], OutcomeT], task: Callable[..., OutcomeT], *arguments: object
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
        call = functools.partial(task, self._run, *arguments)
        try:
            remote = self._client.submit(call, key=f"quadring-{uuid.uuid4().hex}")
        except Exception as error:  # dask has no narrower one for a lost scheduler
            outcome.set_result(lost(f"the farm lost this job: {type(error).__name__}"))
        else:
            self._pending.add(remote)
            remote.add_done_callback(resolve)
        return outcome


def _build(run: _Run, design: Design) -> Build:
    return build(design, run.processes(), root=run.builds)


def _execute(run: _Run, job: Job, product: Path, folder: Path) -> Result:
    # The simulator of a worker that died may still be writing to an earlier attempt's folder.
    return execute(job, product, folder / uuid.uuid4().hex[:6], run.processes())


def _stop(name: str) -> None:
    """The stopped entry stays, so that a task on its way to this worker does not start."""
    _processes_by_run.setdefault(name, Processes()).stop()
