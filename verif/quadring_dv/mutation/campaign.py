"""Draws one module's mutants, and runs its bench against each until a test fails."""

import hashlib
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from quadring.errors import QuadringError
from quadring.toolchain import rtl_sources
from quadring_dv.mutation.equivalents import Equivalent, load_equivalents
from quadring_dv.mutation.faults import find_mutants
from quadring_dv.mutation.history import History, Verdict
from quadring_dv.mutation.mutants import Mutant, with_switches
from quadring_dv.mutation.scores import ModuleScore, Tried
from quadring_dv.mutation.trials import BuildError, Rig, Trial
from quadring_dv.results.jobs import Job
from quadring_dv.results.report import tool_versions
from quadring_dv.runner.plan import Selection, entries_of
from quadring_dv.sim.discovery import LoadedBench
from quadring_dv.sim.elaboration import count_errors
from quadring_dv.sim.processes import Processes

_START_UP_NS = 2000
"""What starting a trial costs, in the simulated time that stands for a test's cost."""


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
                if trial.status not in ("passed", "skipped"):
                    raise QuadringError(
                        f"the unmutated control failed in {job.label} under "
                        f"{job.design.simulator}: {trial.message}\n  log: {trial.log}"
                    )

    def costs(self) -> dict[Job, float]:
        passed = ((job, trial) for job, trial in self.trials.items() if trial.status == "passed")
        return {job: _START_UP_NS + trial.time_ns for job, trial in passed}


class Campaign:
    def __init__(self, loaded: LoadedBench, module: str, options: Options) -> None:
        self.score = ModuleScore(module, loaded.name)
        self._loaded = loaded
        self._options = options
        self._equivalents = [e for e in load_equivalents(loaded.folder) if e.module == module]
        self._jobs = self._jobs_under(options.simulator)
        self._reset_jobs: list[Job] = []
        # A lost reset may be hidden by a lucky random state, but hardly by Icarus's X.
        if options.simulator != "icarus" and not loaded.bench.system:
            jobs = self._jobs_under("icarus")
            self._reset_jobs = [job for job in jobs if job.design == jobs[0].design]

    def run(self, folder: Path, processes: Processes, report: Callable[[Tried], None]) -> None:
        """Fills in `score` as it goes, so that an interrupt loses nothing."""
        self._folder, self._processes, self._report = folder, processes, report
        folder.mkdir(parents=True)
        try:
            self._try_all()
        except QuadringError as error:
            self.score.problems.append(str(error))
        else:
            shutil.rmtree(folder)
        self.score.finished = True

    def _try_all(self) -> None:
        loaded, module = self._loaded, self.score.module
        sources = rtl_sources(loaded.top, loaded.search)
        paths = [path for path in sources if path.stem == module]
        if not paths:
            raise QuadringError(f"the bench {loaded.name} does not build this module")
        possible = find_mutants(paths[0])
        self.score.possible = len(possible)
        self._waivers = self._match_waivers(possible)
        labels = [job.label for job in self._jobs]
        simulator, trusts_kills = self._options.simulator, self._options.survivors_only
        self._history = History(loaded, module, simulator, (labels, tool_versions(simulator)))
        drawn = list(self._draw(possible))
        untried = []
        for mutant in drawn:
            if verdict := self._history.verdict(mutant, trusts_kills=trusts_kills):
                self._note(mutant, verdict, cached=True)
            else:
                untried.append(mutant)
        if untried:
            unbuilt = [t.mutant for t in self.score.tried if t.verdict.status == "unbuilt"]
            self._try_together([mutant for mutant in drawn if mutant not in unbuilt], untried)

    def _draw(self, possible: Sequence[Mutant]) -> Iterator[Mutant]:
        """Enough mutants that elaborate and are not waived, with one of each kind among them."""

        def lot(mutant: Mutant) -> bytes:
            return hashlib.sha256(f"{self._options.seed}/{mutant.key}".encode()).digest()

        shuffled = sorted(possible, key=lot)
        first_of_kind = {mutant.kind: mutant for mutant in reversed(shuffled)}.values()
        module, wanted = self.score.module, self._options.mutants or len(possible)
        sources = rtl_sources(module, self._loaded.search)
        errors = count_errors(module, sources, {})
        for mutant in sorted(shuffled, key=lambda mutant: mutant not in first_of_kind):
            if not wanted:
                return
            forms = (mutant.text, with_switches(mutant.source, [mutant]))
            if not self._history.was_built(mutant) and any(
                count_errors(module, sources, {mutant.source.path: t}) > errors for t in forms
            ):
                self._note(mutant, Verdict("unbuilt", message="it does not elaborate"))
            else:
                wanted -= mutant not in self._waivers
                yield mutant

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
                raise QuadringError(f"no test of the bench runs under {self._options.simulator}")
            reset_controls = _Controls(rig, self._reset_jobs)
            for mutant in untried:
                verdict = self._try(mutant, controls)
                if verdict.status == "survived" and mutant.kind == "reset":
                    reset_controls.run()
                    verdict = self._try(mutant, reset_controls)
                self._history.record(mutant, verdict)
                self._note(mutant, verdict)

    def _isolate(self, mutants: Sequence[Mutant], error: str, *, alone: bool) -> None:
        """Halves a set that does not build, until the mutants at fault are found."""
        with Rig(mutants[0].source, [], self._folder, self._processes) as rig:
            for job in self._jobs:
                rig.product(job.design)  # raises if the design itself is at fault
        if alone:
            verdict = Verdict("unbuilt", message=error)
            self._history.record(mutants[0], verdict)
            self._note(mutants[0], verdict)
            return
        for half in (mutants[: len(mutants) // 2], mutants[len(mutants) // 2 :]):
            if half:
                self._try_together(half, half)

    def _try(self, mutant: Mutant, controls: _Controls) -> Verdict:
        for job in self._history.likeliest_first(mutant, controls.costs()):
            trial = controls.rig.run(job, mutant, controls.trials[job])
            if trial.status in ("failed", "timeout"):
                status = "killed" if trial.status == "failed" else "timeout"
                return Verdict(status, job.label, trial.message)
        return Verdict("survived")

    def _note(self, mutant: Mutant, verdict: Verdict, *, cached: bool = False) -> None:
        if waiver := self._waivers.get(mutant):
            if verdict.status == "survived":
                verdict = Verdict("waived", message=waiver.reason)
            elif verdict.status != "unbuilt":
                self._stale(waiver, f"{verdict.job} tells the mutant from the design")
        self.score.tried.append(Tried(mutant, verdict, cached))
        self._report(self.score.tried[-1])

    def _match_waivers(self, possible: Sequence[Mutant]) -> dict[Mutant, Equivalent]:
        waivers = {m: waiver for waiver in self._equivalents for m in possible if waiver.fits(m)}
        for waiver in self._equivalents:
            if waiver not in waivers.values():
                self._stale(waiver, "it fits no mutant of the source")
        return waivers

    def _stale(self, waiver: Equivalent, why: str) -> None:
        self.score.problems.append(f"the waiver of `{waiver.becomes}` is stale: {why}")

    def _jobs_under(self, simulator: str) -> list[Job]:
        selection = Selection(simulator, seeds=[self._options.seed], coverage="off")
        return [job for job in entries_of(self._loaded, selection) if isinstance(job, Job)]
