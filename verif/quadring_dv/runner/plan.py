"""Turns a selection into the list of jobs."""

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from quadring.errors import QuadringError
from quadring_dv.results.jobs import ANY_TEST, Design, Job, Parameters, Result, format_parameters
from quadring_dv.sim.discovery import LoadedBench, find_benches, load_bench


@dataclass(frozen=True)
class Selection:
    simulator: str = "verilator"
    roots: Sequence[Path] = ()
    duts: Sequence[str] = ()
    tests: Sequence[str] = ()
    parameters: Parameters | None = None
    """Replaces the benches' own configurations."""
    seeds: Sequence[int] = (1,)
    shard: tuple[int, int] = (1, 1)
    coverage: str = "basic"
    waves: bool = False


@dataclass(frozen=True)
class Plan:
    entries: Sequence[Job | Result]

    @property
    def jobs(self) -> list[Job]:
        return [entry for entry in self.entries if isinstance(entry, Job)]

    @property
    def settled(self) -> list[Result]:
        """Tests that are skipped, and benches that do not load."""
        return [entry for entry in self.entries if isinstance(entry, Result)]


def load_selected(selection: Selection) -> tuple[list[LoadedBench], dict[Path, str]]:
    """The chosen benches with their chosen tests, and the errors of those that do not load."""
    folders = find_benches(selection.roots)
    loaded, broken = [], {}
    for name in _matching("bench", folders, selection.duts):
        try:
            loaded.append(load_bench(folders[name]))
        except QuadringError as error:
            broken[folders[name]] = str(error)
    names = {test for bench in loaded for test in bench.tests}
    # The missing test may be in a broken bench, whose error is the one to show.
    wanted = set(_matching("test", names, selection.tests, strict=not broken))
    narrowed = [
        LoadedBench(b.folder, b.bench, {n: t for n, t in b.tests.items() if n in wanted})
        for b in loaded
    ]
    return [bench for bench in narrowed if bench.tests], broken


def make_plan(selection: Selection) -> Plan:
    benches, broken = load_selected(selection)
    entries: list[Job | Result] = []
    # System benches take longest, so they start first.
    for loaded in sorted(benches, key=lambda loaded: not loaded.bench.system):
        entries += entries_of(loaded, selection)
    for folder, error in broken.items():
        job = Job(Design(folder, folder.name, selection.simulator), ANY_TEST, selection.seeds[0])
        entries.append(Result(job, "failed", error))
    index, count = selection.shard
    # Consecutive runs of jobs share their builds.
    entries = entries[len(entries) * (index - 1) // count : len(entries) * index // count]
    if not entries:
        raise QuadringError(f"Shard {index}/{count} has no test. Use fewer shards.")
    return Plan(entries)


def job_of(entry: Job | Result) -> Job:
    return entry.job if isinstance(entry, Result) else entry


def entries_of(loaded: LoadedBench, selection: Selection) -> Iterable[Job | Result]:
    bench, simulator = loaded.bench, selection.simulator
    configs = [
        tuple(sorted(c.parameters.items())) for c in bench.configs if c.only in (None, simulator)
    ]
    if selection.parameters is not None:
        configs = [selection.parameters]
    for parameters in dict.fromkeys(configs or [()]):
        design = Design(
            folder=loaded.folder,
            top=loaded.top,
            simulator=simulator,
            parameters=parameters,
            search=loaded.search,
            system=bench.system,
            probes=(*bench.probes, *(fsm.signal for fsm in bench.fsms)),
            coverage=selection.coverage,
            waves=selection.waves,
        )
        for name, test in loaded.tests.items():
            suits = test.only_with.items() <= set(parameters)
            if not suits and any(test.only_with.items() <= set(other) for other in configs):
                continue
            for seed in selection.seeds:
                job = Job(design, name, seed, test.timeout_seconds)
                if not configs:
                    yield Result(job, "skipped", f"the bench has no configuration for {simulator}")
                elif simulator not in test.simulators:
                    yield Result(job, "skipped", f"the test does not run under {simulator}")
                elif not suits:
                    needed = format_parameters(tuple(test.only_with.items()))
                    yield Result(job, "skipped", f"the test needs {needed}")
                else:
                    yield job


def _matching(
    kind: str, names: Iterable[str], patterns: Sequence[str], *, strict: bool = True
) -> list[str]:
    """Every pattern must match something, so a typo in a list cannot go unnoticed."""
    names = sorted(names)
    for pattern in patterns:
        if strict and not any(fnmatchcase(name, pattern) for name in names):
            close = [name for name in names if pattern.lower() in name.lower()][:4]
            close = close or difflib.get_close_matches(pattern, names)
            hint = (
                f"Did you mean {', '.join(close)}?" if close else "`make -s list` shows them all."
            )
            raise QuadringError(f"No {kind} matches '{pattern}'. {hint}")
    return [n for n in names if not patterns or any(fnmatchcase(n, p) for p in patterns)]
