"""A bench with its designs and its tests, and the jobs that those make."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from quadring_dv.results.coverage import file_digest
from quadring_dv.results.jobs import (
    ANY_TEST,
    LISTING_FILE,
    Design,
    Job,
    Parameters,
    Result,
    Run,
    format_parameters,
)
from quadring_dv.results.status import Status
from quadring_dv.results.wording import warn
from quadring_dv.sim.discovery import LoadedBench
from quadring_dv.sim.inputs import design_of
from quadring_dv.tb.bench import CocotbTests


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
    is_verbose: bool = False


@dataclass(frozen=True)
class Listing:
    """What a simulator found when it imported a bench's plain tests."""

    tests: dict[str, bool] = field(default_factory=dict)
    """Whether each is marked to be skipped."""
    omissions: Sequence[str] = ()
    files: Sequence[str] = ()
    is_random: bool = False
    failure: Result | None = None

    @classmethod
    def of(cls, result: Result) -> "Listing":
        if result.status != Status.PASSED or result.folder is None:
            return cls(failure=result)
        return cls(**json.loads((result.folder / LISTING_FILE).read_text()))


class Suite:
    def __init__(self, loaded: LoadedBench, selection: Selection, seeds: Sequence[int]) -> None:
        """Raises a `QuadringError` if the bench names a file or a folder that is not there."""
        self._is_verbose = selection.is_verbose
        self.loaded, self.seeds, self._simulator = loaded, seeds, selection.simulator
        self._own_configs = [
            tuple(sorted(config.parameters.items()))
            for config in loaded.bench.configs
            if config.only in (None, selection.simulator)
        ]
        given = selection.parameters
        self._configs = self._own_configs if given is None else [given]
        design = design_of(loaded, selection.simulator)
        design = replace(design, coverage=selection.coverage, waves=selection.waves)
        self.designs = [replace(design, parameters=p) for p in dict.fromkeys(self._configs or [()])]
        self.listings: dict[Job, Listing] = {}
        self._timeout = (loaded.bench.tests or CocotbTests([])).timeout_seconds

    def listing_jobs(self) -> Iterator[Job]:
        """Those still to run. Other seeds need their own only if the first drew random numbers."""
        for design in self.designs if self.loaded.has_plain_tests and self._configs else ():
            first = self.listings.get(self._listing_job(design, self.seeds[0]))
            seeds = self.seeds if first and first.is_random else self.seeds[:1]
            jobs = (self._listing_job(design, seed) for seed in seeds)
            yield from (job for job in jobs if job not in self.listings)

    def errors(self) -> Iterator[str]:
        """Why plain tests could not be listed."""
        for job, listing in self.listings.items():
            if listing.failure:
                yield f"{job.design.label}: {listing.failure.message}"

    def test_names(self) -> list[str]:
        plain = (name for listing in self.listings.values() for name in listing.tests)
        return [*self.loaded.tests, *dict.fromkeys(plain)]

    def entries(self) -> Iterator[Job | Result]:
        """A result stands for a test that is skipped, or for tests that could not be listed."""
        for design in self.designs:
            yield from self._bench_tests(design, self._configs)
            if self.loaded.has_plain_tests:
                yield from self._plain_tests(design)

    def bench_jobs(self, design: Design) -> list[Job]:
        """Those of the tests that need no listing."""
        return [job for job in self._bench_tests(design, self._configs) if isinstance(job, Job)]

    def whole_run(self) -> list[Run] | None:
        """Every test on each of the bench's own configurations, unless some were not listed."""
        runs: list[Run] = []
        for parameters in self._own_configs or [()]:
            design = replace(self.designs[0], parameters=parameters)
            tests = [job_of(entry).test for entry in self._bench_tests(design, self._own_configs)]
            if self.loaded.has_plain_tests and self._own_configs:
                listing = self.listings.get(self._listing_job(design, self.seeds[0]))
                if listing is None or listing.failure:
                    return None
                tests += listing.tests
            runs += [(parameters, test) for test in dict.fromkeys(tests)]
        return runs

    def warn_if_outdated(self) -> None:
        for name, digest in self.loaded.bench.adopted_from.items():
            if file_digest(self.loaded.root / name) != digest:
                warn(
                    f"{self.loaded.root / name} has changed since the bench {self.loaded.name} was "
                    "adopted from it. Run `quadring-dv adopt --force` to follow it."
                )

    def _listing_job(self, design: Design, seed: int) -> Job:
        return Job(design, ANY_TEST, seed, self._timeout, is_plain=True)

    def _bench_tests(self, design: Design, configs: Sequence[Parameters]) -> Iterator[Job | Result]:
        simulator, is_verbose = self._simulator, self._is_verbose
        for name, test in self.loaded.tests.items():
            suits = test.only_with.items() <= set(design.parameters)
            if not suits and any(test.only_with.items() <= set(other) for other in configs):
                continue
            for seed in self.seeds:
                job = Job(design, name, seed, test.timeout_seconds, is_verbose=is_verbose)
                if not configs:
                    yield self._unconfigured(job)
                elif simulator not in test.simulators:
                    yield Result(job, Status.SKIPPED, f"the test does not run under {simulator}")
                elif not suits:
                    needed = format_parameters(tuple(test.only_with.items()))
                    yield Result(job, Status.SKIPPED, f"the test needs {needed}")
                else:
                    yield job

    def _plain_tests(self, design: Design) -> Iterator[Job | Result]:
        first = self._listing_job(design, self.seeds[0])
        if not self._configs:
            yield self._unconfigured(first)
            return
        for job, listing in self.listings.items():
            if job.design == design and listing.failure:
                yield listing.failure
        if omissions := self.listings[first].omissions:
            yield Result(first, Status.FAILED, "\n".join(omissions))
        for seed in self.seeds:
            listing = self.listings.get(self._listing_job(design, seed), self.listings[first])
            for name, is_skipped in listing.tests.items():
                job = Job(design, name, seed, self._timeout, is_plain=True)
                yield (
                    Result(job, Status.SKIPPED, "the test is marked to skip") if is_skipped else job
                )

    def _unconfigured(self, job: Job) -> Result:
        return Result(job, Status.SKIPPED, f"the bench has no configuration for {self._simulator}")


def job_of(entry: Job | Result) -> Job:
    return entry.job if isinstance(entry, Result) else entry
