"""Draws one module's mutants, and runs its bench against each until a test fails."""

import functools
import hashlib
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from quadring.errors import QuadringError
from quadring.toolchain import find_tool
from quadring_dv.mutation.equivalents import Equivalent, load_equivalents
from quadring_dv.mutation.history import History, Verdict
from quadring_dv.mutation.mutants import Mutant, with_switches
from quadring_dv.mutation.scores import ModuleScore, Tried
from quadring_dv.mutation.sites import Sites
from quadring_dv.mutation.targets import Target
from quadring_dv.mutation.trials import BuildError, Rig, Trial
from quadring_dv.results.jobs import Job
from quadring_dv.results.report import PROGRAMS, tool_versions
from quadring_dv.results.status import MutantStatus, Status
from quadring_dv.runner.suites import Selection, Suite
from quadring_dv.sim.discovery import load_bench
from quadring_dv.sim.processes import Processes

_START_UP_NS = 2000
"""What starting a trial costs, in the simulated time that stands for a test's cost."""
_MOST_TIMEOUTS = 3
"""Each takes several times as long as its test, so a mutant is given up after these."""


@dataclass(frozen=True)
class Options:
    simulator: str = "verilator"
    seed: int = 1
    mutants: int | None = 20
    """How many to draw from each module; None is all."""
    survivors_only: bool = False
    """Takes earlier kills on trust, although the bench or the design may have changed."""


@dataclass
class _Controls:
    """The unmutated trials of some jobs, on the very build that holds the mutants."""

    rig: Rig
    jobs: Sequence[Job]
    trials: dict[Job, Trial] = field(default_factory=dict)

    def run(self) -> None:
        for job in self.jobs:
            if job not in self.trials:
                trial = self.trials[job] = self.rig.run(job, None)
                if trial.status == Status.FAILED:
                    raise QuadringError(
                        f"the unmutated control failed in {job.label} under "
                        f"{job.design.simulator}: {trial.message}\n  log: {trial.log}"
                    )

    def costs(self) -> dict[Job, float]:
        passed = (
            (job, trial) for job, trial in self.trials.items() if trial.status == Status.PASSED
        )
        return {job: _START_UP_NS + trial.time_ns for job, trial in passed}


class Campaign:
    """It is plain data until it runs, so a farm can carry it."""

    def __init__(self, target: Target, options: Options, folder: Path) -> None:
        self.score = ModuleScore(target.module, target.benches[0].name)
        self._target, self._options, self._folder = target, options, folder
        equivalents = (each for bench in target.benches for each in load_equivalents(bench))
        self._equivalents = [each for each in equivalents if each.module == target.module]
        self._jobs = target.jobs
        self.simulator = target.jobs[0].design.simulator if target.jobs else options.simulator
        self.on_verdict: Callable[[Tried], None] | None = None

    def run(self, processes: Processes) -> ModuleScore:
        """Fills in `score` as it goes, so that an interrupt loses nothing."""
        self._processes = processes
        self._folder.mkdir(parents=True, exist_ok=True)
        try:
            self._try_all()
        except QuadringError as error:
            self.score.problems.append(str(error))
        else:
            shutil.rmtree(self._folder)
        self.score.finished = True
        return self.score

    def _try_all(self) -> None:
        simulator, trusts_kills = self.simulator, self._options.survivors_only
        if not self._jobs:
            raise QuadringError(f"no test of the bench runs under {simulator}")
        self.score.tool_version = find_tool(PROGRAMS[simulator]).version
        designs = list(dict.fromkeys(job.design for job in self._jobs))
        sites = Sites(self.score.module, designs)
        self._waivers = self._match_waivers(sites.mutants)
        possible = [mutant for mutant in sites.mutants if sites.is_built(mutant)]
        self.score.possible = len(possible)
        tools = tool_versions(simulator, [self.score.tool_version])
        self._history = History(self._target, simulator, sites.files, tools)
        drawn = list(self._draw(possible, sites))
        untried = []
        for mutant in drawn:
            if verdict := self._history.verdict(mutant, trusts_kills=trusts_kills):
                self._note(mutant, verdict, cached=True)
            else:
                untried.append(mutant)
        if untried:
            unbuilt = [
                t.mutant for t in self.score.tried if t.verdict.status == MutantStatus.UNBUILT
            ]
            self._try_together([mutant for mutant in drawn if mutant not in unbuilt], untried)

    def _draw(self, possible: Sequence[Mutant], sites: Sites) -> Iterator[Mutant]:
        """Enough mutants that elaborate and are not waived, with one of each kind among them."""

        def lot(mutant: Mutant) -> bytes:
            return hashlib.sha256(f"{self._options.seed}/{mutant.key}".encode()).digest()

        shuffled = sorted(possible, key=lot)
        first_of_kind = {mutant.kind: mutant for mutant in reversed(shuffled)}.values()
        wanted = self._options.mutants or len(possible)
        for mutant in sorted(shuffled, key=lambda mutant: mutant not in first_of_kind):
            if not wanted:
                return
            forms = (mutant.text, with_switches(mutant.source, [mutant]))
            if self._history.was_built(mutant) or all(sites.elaborates(mutant, t) for t in forms):
                wanted -= mutant not in self._waivers
                yield mutant
            else:
                self._note(mutant, Verdict(MutantStatus.UNBUILT, message="it does not elaborate"))

    def _second_opinion(self, rig: Rig) -> _Controls:
        """Verilator gives an unset variable or a stray index some value, where Icarus gives X."""
        design = self._jobs[0].design
        if design.simulator == "icarus" or design.system:
            return _Controls(rig, [])
        seeds = [self._options.seed]
        selection = Selection("icarus", seeds=seeds, coverage="off")
        suite = Suite(load_bench(design.folder, seeds[0]), selection, seeds)
        plain = [
            replace(job, design=suite.designs[0])
            for job in self._jobs
            if job.is_plain and job.design == design
        ]
        jobs = [*suite.bench_jobs(suite.designs[0]), *plain]
        controls = _Controls(rig, jobs)
        try:
            controls.run()
        except QuadringError:
            if design.is_built_in:
                raise
            return _Controls(rig, [])  # much of other people's RTL is beyond Icarus
        return controls

    def _try_together(self, built: Sequence[Mutant], untried: Sequence[Mutant]) -> None:
        """`built` also has the mutants with a verdict, so that the build cache still fits."""
        with Rig(untried[0].source, built, self._folder, self._processes) as rig:
            controls = _Controls(rig, self._jobs)
            try:
                controls.run()
            except BuildError as error:
                self._isolate(untried, str(error), alone=len(built) == 1)
                return
            if not controls.costs():
                raise QuadringError(f"no test of the bench runs under {self.simulator}")
            second_opinion = functools.cache(self._second_opinion)
            for mutant in untried:
                verdict = self._try(mutant, controls)
                if verdict.status == MutantStatus.SURVIVED and mutant.may_give_unknowns:
                    verdict = self._try(mutant, second_opinion(rig))
                self._history.record(mutant, verdict)
                self._note(mutant, verdict)

    def _isolate(self, mutants: Sequence[Mutant], error: str, *, alone: bool) -> None:
        """Halves a set that does not build, until the mutants at fault are found."""
        with Rig(mutants[0].source, [], self._folder, self._processes) as rig:
            for job in self._jobs:
                rig.build(job.design)  # raises if the design itself is at fault
        if alone:
            verdict = Verdict(MutantStatus.UNBUILT, message=error)
            self._history.record(mutants[0], verdict)
            self._note(mutants[0], verdict)
            return
        for half in (mutants[: len(mutants) // 2], mutants[len(mutants) // 2 :]):
            if half:
                self._try_together(half, half)

    def _try(self, mutant: Mutant, controls: _Controls) -> Verdict:
        """A test that the mutant hangs proves nothing, but the next one may still fail a check."""
        timeouts = []
        for job in self._history.likeliest_first(mutant, controls.costs()):
            trial = controls.rig.run(job, mutant, controls.trials[job])
            if trial.timed_out:
                timeouts.append(Verdict(MutantStatus.TIMEOUT, job.label, trial.message))
                if len(timeouts) == _MOST_TIMEOUTS:
                    break
            elif trial.status == Status.FAILED:
                return Verdict(MutantStatus.KILLED, job.label, trial.message)
        return timeouts[0] if timeouts else Verdict(MutantStatus.SURVIVED)

    def _note(self, mutant: Mutant, verdict: Verdict, *, cached: bool = False) -> None:
        if waiver := self._waivers.get(mutant):
            if verdict.status == MutantStatus.SURVIVED:
                verdict = Verdict(MutantStatus.WAIVED, message=waiver.reason)
            elif verdict.status != MutantStatus.UNBUILT:
                self._stale(waiver, f"{verdict.job} tells the mutant from the design")
        self.score.tried.append(Tried(mutant, verdict, cached))
        if self.on_verdict:
            self.on_verdict(self.score.tried[-1])

    def _match_waivers(self, possible: Sequence[Mutant]) -> dict[Mutant, Equivalent]:
        waivers = {m: waiver for waiver in self._equivalents for m in possible if waiver.fits(m)}
        for waiver in self._equivalents:
            if waiver not in waivers.values():
                self._stale(waiver, "it fits no mutant of the source")
        return waivers

    def _stale(self, waiver: Equivalent, why: str) -> None:
        self.score.problems.append(f"the waiver of `{waiver.becomes}` is stale: {why}")
