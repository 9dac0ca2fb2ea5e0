"""Runs a plan's builds and jobs, several at a time."""

import functools
from collections import deque
from collections.abc import Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

from quadring_dv.results.jobs import Design, Job, Result
from quadring_dv.results.status import Status
from quadring_dv.results.wording import warn
from quadring_dv.runner.executors import Executor
from quadring_dv.sim.build import Build, build


class Listener(Protocol):
    def running(self, labels: Sequence[str]) -> None: ...

    def finished(self, result: Result) -> None: ...


def run_jobs(
    jobs: Sequence[Job],
    folder: Path,
    executor: Executor,
    listener: Listener,
    *,
    apart: bool = False,
) -> None:
    """Reports each job once. `apart` keeps the slots on different modules, so each loads once."""
    jobs_of: dict[Design, list[Job]] = {}
    for job in jobs:
        jobs_of.setdefault(job.design, []).append(job)
    make_jobs = max(1, executor.cores // max(1, len(jobs_of)))
    waiting: deque[Design | Job] = deque(jobs_of)
    builds: dict[Design, Build] = {}
    warnings: set[str] = set()
    running: dict[Future[Any], Design | Job] = {}

    def submit(item: Design | Job) -> Future[Any]:
        if isinstance(item, Design):
            task = functools.partial(build, item, make_jobs=make_jobs)
            return executor.submit(task, lambda why: Build(None, error=why))
        return executor.execute(item, builds[item.design], folder / item.subfolder)

    def built(design: Design, outcome: Build) -> None:
        for warning in sorted({*outcome.warnings} - warnings):
            warnings.add(warning)
            warn(warning)
        if outcome.product:
            builds[design] = outcome
            # Tests go ahead of the remaining builds, so failures show early.
            waiting.extendleft(reversed(jobs_of[design]))
        else:
            for job in jobs_of[design]:
                failure = Result(job, Status.FAILED, outcome.error, log=outcome.log)
                listener.finished(replace(failure, tool_version=outcome.tool_version))

    while waiting or running:
        while waiting and len(running) < executor.slots:
            item = _take_apart(waiting, running.values()) if apart else waiting.popleft()
            running[submit(item)] = item
        listener.running([_activity(item) for item in running.values()])
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            item = running.pop(future)
            if isinstance(item, Design):
                built(item, future.result())
            else:
                listener.finished(future.result())


def _take_apart(waiting: deque[Design | Job], running: Iterable[Design | Job]) -> Design | Job:
    """A system's tests are long, so those are always shared out."""
    busy = {item.design for item in running if isinstance(item, Job) and not item.design.system}
    free = (item for item in waiting if isinstance(item, Design) or item.design not in busy)
    waiting.remove(chosen := next(free, waiting[0]))
    return chosen


def _activity(item: Design | Job) -> str:
    return f"building {item.label}" if isinstance(item, Design) else item.label
