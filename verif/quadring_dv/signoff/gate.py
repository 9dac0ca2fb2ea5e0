"""Holds a run to the plans, waivers and targets, as far as its selection allows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from quadring.errors import QuadringError
from quadring.toolchain import rtl_sources
from quadring_dv.results.coverage import Coverage
from quadring_dv.results.jobs import Result
from quadring_dv.runner.plan import Selection, entries_of, job_of
from quadring_dv.signoff.criteria import load_criteria
from quadring_dv.signoff.features import JudgedFeature, judge_features
from quadring_dv.signoff.plans import PLAN_FILE, load_plan
from quadring_dv.signoff.waivers import AppliedWaiver, apply_waivers, load_waivers
from quadring_dv.sim.discovery import LoadedBench, find_benches, load_bench


@dataclass
class Verdict:
    waivers: list[AppliedWaiver] = field(default_factory=list)
    features: list[JudgedFeature] = field(default_factory=list)
    shortfalls: list[str] = field(default_factory=list)
    """Each of these fails the run."""
    targets_held: bool = False
    """Whether the run was complete enough to be held to the coverage targets."""


class Gate:
    def __init__(self, roots: Sequence[Path]) -> None:
        """Reads every file now, so that a bad one is refused before anything runs."""
        self._folders = find_benches(roots)
        self._waivers = load_waivers(self._folders.values())
        self._plans = {name: load_plan(folder) for name, folder in self._folders.items()}
        self._criteria = load_criteria(roots)

    def judge(self, results: Sequence[Result], coverage: Coverage) -> Verdict:
        verdict = Verdict(apply_waivers(self._waivers, coverage))
        whole_benches = 0
        for name, folder in self._folders.items():
            own = [result for result in results if result.job.design.bench == name]
            # A bench that does not load has already failed.
            if not own or not (loaded := _try_to_load(folder)):
                continue
            whole = _is_whole(loaded, own)
            plan = self._plans[name]
            features = judge_features(loaded, plan, own, coverage, whole=whole) if plan else []
            verdict.features += features
            if whole:
                whole_benches += 1
                verdict.shortfalls += self._gaps_in_plan(loaded, features)
        if whole_benches == len(self._folders):
            verdict.shortfalls += self._unchecked_modules()
            verdict.targets_held = all(_collects_everything(result) for result in results)
        if verdict.targets_held:
            verdict.shortfalls += self._criteria.coverage_shortfalls(coverage)
            verdict.shortfalls += self._waivers_of_nothing(verdict.waivers)
        return verdict

    def _gaps_in_plan(
        self, loaded: LoadedBench, features: Sequence[JudgedFeature]
    ) -> Iterator[str]:
        name, plan = loaded.name, self._plans[loaded.name]
        if plan is None:
            if self._criteria.require_plans:
                yield f"{name}: the bench has no {PLAN_FILE}"
            return
        for judged in features:
            if judged.status == "missing":
                yield f"{name}: the feature '{judged.feature.name}' is missing: {judged.reason}"
        planned = {test for feature in plan.features for test in feature.tests}
        for test in loaded.tests:
            if test not in planned:
                yield f"{name}: no feature in {PLAN_FILE} names the test {test}"
        for module in sorted({*plan.modules} - _built_modules(loaded)):
            yield f"{name}: {PLAN_FILE} claims {module}, which the bench does not build"

    def _unchecked_modules(self) -> Iterator[str]:
        checked = {module for plan in self._plans.values() if plan for module in plan.modules}
        for name, folder in self._folders.items():
            checked |= {name} & _built_modules(load_bench(folder))
        for module in sorted(self._criteria.rtl_modules() - checked):
            yield f"{module}: no bench checks this RTL module"

    def _waivers_of_nothing(self, applied: Sequence[AppliedWaiver]) -> Iterator[str]:
        """A smaller run may lack a waiver's points. This one has all that there are."""
        fitting = {entry.waiver for entry in applied if entry.points or entry.stale}
        for waiver in self._waivers:
            if waiver not in fitting:
                subject = " ".join((waiver.source or waiver.label).split())
                yield f"{waiver.module}: the waiver of `{subject}` is stale: it fits no point"


def _try_to_load(folder: Path) -> LoadedBench | None:
    try:
        return load_bench(folder)
    except QuadringError:
        return None


def _is_whole(loaded: LoadedBench, results: Sequence[Result]) -> bool:
    """Whether every test ran on every configuration, with some seed."""
    ran = {(r.job.design.parameters, r.job.test) for r in results if not r.was_interrupted}
    jobs = map(job_of, entries_of(loaded, Selection(results[0].job.design.simulator)))
    return all((job.design.parameters, job.test) in ran for job in jobs)


def _collects_everything(result: Result) -> bool:
    design = result.job.design
    return (design.simulator, design.coverage) == ("verilator", "full") and (
        result.status != "failed" and not result.was_interrupted
    )


def _built_modules(loaded: LoadedBench) -> set[str]:
    try:
        return {source.stem for source in rtl_sources(loaded.top, loaded.search)}
    except QuadringError:
        return set()
