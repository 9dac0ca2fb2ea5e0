"""Turns a selection into the list of jobs."""

import difflib
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from quadring.errors import QuadringError
from quadring_dv.results.jobs import ANY_TEST, Design, Job, Result, Run, base_name
from quadring_dv.results.status import Status
from quadring_dv.runner.executors import Resources
from quadring_dv.runner.schedule import run_jobs
from quadring_dv.runner.suites import Listing, Selection, Suite, job_of
from quadring_dv.sim.discovery import find_benches, load_bench
from quadring_dv.sim.omissions import refuse_misnamed_benches, refuse_omissions
from quadring_dv.sim.processes import termination_as_interrupt
from quadring_dv.sim.workspace import run_folder


@dataclass(frozen=True)
class Plan:
    entries: Sequence[Job | Result]
    whole_runs: Mapping[str, Sequence[Run]] = field(default_factory=dict)

    @property
    def jobs(self) -> list[Job]:
        return [entry for entry in self.entries if isinstance(entry, Job)]

    @property
    def settled(self) -> list[Result]:
        """Tests that are skipped, and benches that do not load."""
        return [entry for entry in self.entries if isinstance(entry, Result)]


def load_suites(selection: Selection) -> tuple[list[Suite], dict[Path, str]]:
    """The chosen benches, and the errors of those that do not load."""
    refuse_misnamed_benches(selection.roots)
    folders = find_benches(selection.roots)
    suites, broken = [], {}
    for folder in (folders[name] for name in matching("bench", folders, selection.duts)):
        try:
            loaded = load_bench(folder, selection.seeds[0])
            refuse_omissions(loaded)
            if loaded.is_random:
                own = [Suite(load_bench(folder, s), selection, [s]) for s in selection.seeds]
            else:
                own = [Suite(loaded, selection, selection.seeds)]
        except QuadringError as error:
            broken[folder] = str(error)
        else:
            own[0].warn_if_outdated()
            suites += own
    return suites, broken


def list_plain_tests(suites: Sequence[Suite], resources: Resources) -> None:
    """Builds the designs that have plain tests, and asks each simulation which those are."""
    while owners := {job: suite for suite in suites for job in suite.listing_jobs()}:
        if sys.stderr.isatty():
            print("Building the designs that have plain tests, to list those", file=sys.stderr)
        executor = resources.executor()
        with run_folder() as folder, termination_as_interrupt(), closing(executor):
            run_jobs([*owners], folder, executor, _Lister(owners))


def make_plan(selection: Selection, resources: Resources) -> Plan:
    suites, broken = load_suites(selection)
    list_plain_tests(suites, resources)
    # System benches take longest, so they start first.
    suites.sort(key=lambda suite: not suite.loaded.bench.system)
    entries = [entry for suite in suites for entry in suite.entries()]
    for folder, error in broken.items():
        job = Job(Design(folder, folder.name, selection.simulator), ANY_TEST, selection.seeds[0])
        entries.append(Result(job, Status.FAILED, error))
    names = {job_of(entry).test for entry in entries}
    # The missing test may be in a broken bench, whose error is the one to show.
    wanted = {ANY_TEST, *matching("test", names, selection.tests, strict=ANY_TEST not in names)}
    entries = [entry for entry in entries if job_of(entry).test in wanted]
    index, count = selection.shard
    # Consecutive runs of jobs share their builds.
    entries = entries[len(entries) * (index - 1) // count : len(entries) * index // count]
    if not entries:
        raise QuadringError(f"Shard {index}/{count} has no test. Use fewer shards.")
    wholes = ((suite.loaded.name, suite.whole_run()) for suite in reversed(suites))
    return Plan(entries, {name: runs for name, runs in wholes if runs is not None})


def matching(
    kind: str, names: Iterable[str], patterns: Sequence[str], *, strict: bool = True
) -> list[str]:
    """Every pattern must match something, so a typo in a list cannot go unnoticed."""
    names = sorted(names)
    for pattern in patterns:
        if strict and not any(_fits(name, pattern) for name in names):
            bases = sorted({base_name(name) for name in names})
            close = [name for name in bases if pattern.lower() in name.lower()][:4]
            close = close or difflib.get_close_matches(pattern, bases)
            hint = (
                f"Did you mean {', '.join(close)}?" if close else "`make -s list` shows them all."
            )
            raise QuadringError(f"No {kind} matches '{pattern}'. {hint}")
    return [name for name in names if not patterns or any(_fits(name, p) for p in patterns)]


def _fits(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern) or fnmatchcase(base_name(name), pattern)


@dataclass
class _Lister:
    owners: Mapping[Job, Suite]

    def running(self, labels: Sequence[str]) -> None:
        pass

    def finished(self, result: Result) -> None:
        self.owners[result.job].listings[result.job] = Listing.of(result)
