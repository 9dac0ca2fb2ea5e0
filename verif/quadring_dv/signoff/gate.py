"""Holds a run to the plans, waivers and targets, as far as its selection allows."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from quadring.errors import QuadringError
from quadring_dv.results.coverage import Coverage
from quadring_dv.results.jobs import Result, Run
from quadring_dv.results.status import FeatureStatus, Status
from quadring_dv.results.verdict import AppliedWaiver, JudgedFeature, Verdict
from quadring_dv.signoff.criteria import load_criteria
from quadring_dv.signoff.features import judge_features
from quadring_dv.signoff.plans import PLAN_FILE, load_plan
from quadring_dv.signoff.waivers import apply_waivers, load_waivers
from quadring_dv.sim.discovery import LoadedBench, find_benches, load_bench
from quadring_dv.sim.inputs import design_of
from quadring_dv.sim.sources import select_sources


class Gate:
    def __init__(self, roots: Sequence[Path]) -> None:
        """Reads every file now, so that a bad one is refused before anything runs."""
        self._folders = find_benches(roots)
        self._waivers = load_waivers(self._folders.values())
        self._plans = {name: load_plan(folder) for name, folder in self._folders.items()}
        self._criteria = load_criteria(roots)

    def judge(
        self, results: Sequence[Result], coverage: Coverage, whole_runs: Mapping[str, Sequence[Run]]
    ) -> Verdict:
        verdict = Verdict(apply_waivers(self._waivers, coverage))
        whole_benches = 0
        for name, folder in self._folders.items():
            own = [result for result in results if result.job.design.bench == name]
            # A bench that does not load has already failed.
            if not own or not (loaded := _try_to_load(folder)):
                continue
            ran = {(r.job.design.parameters, r.job.test) for r in own if not r.was_interrupted}
            whole = name in whole_runs and ran >= {*whole_runs[name]}
            tests = [*dict.fromkeys(t for _, t in whole_runs[name])] if name in whole_runs else None
            conclusive = whole and _is_conclusive(loaded, own)
            features = []
            if plan := self._plans[name]:
                features = judge_features(loaded, plan, own, coverage, tests, conclusive=conclusive)
            verdict.features += features
            if whole:
                whole_benches += 1
                verdict.shortfalls += self._gaps_in_plan(loaded, features, tests or ())
            if conclusive:
                verdict.shortfalls += _idle_scoreboards(name, own)
        if whole_benches == len(self._folders):
            verdict.shortfalls += self._unchecked_modules()
            verdict.targets_held = all(_collects_everything(result) for result in results)
        if verdict.targets_held:
            verdict.shortfalls += self._criteria.coverage_shortfalls(coverage)
            verdict.shortfalls += self._waivers_of_nothing(verdict.waivers)
        return verdict

    def _gaps_in_plan(
        self, loaded: LoadedBench, features: Sequence[JudgedFeature], tests: Sequence[str]
    ) -> Iterator[str]:
        name, plan = loaded.name, self._plans[loaded.name]
        if plan is None:
            if self._criteria.require_plans:
                yield f"{name}: the bench has no {PLAN_FILE}"
            return
        for judged in features:
            if judged.status == FeatureStatus.MISSING:
                yield f"{name}: the feature '{judged.feature.name}' is missing: {judged.reason}"
        for test in tests:
            if not any(feature.names(test) for feature in plan.features):
                yield f"{name}: no feature in {PLAN_FILE} names the test {test}"
        built = _built_modules(loaded) if plan.modules else set()
        for module in sorted({*plan.modules} - built):
            yield f"{name}: {PLAN_FILE} claims {module}, which the bench does not build"

    def _unchecked_modules(self) -> Iterator[str]:
        checked = {module for plan in self._plans.values() if plan for module in plan.modules}
        tops = {load_bench(folder).top for folder in self._folders.values()}
        for module in sorted(self._criteria.rtl_modules() - checked - tops):
            folder = self._folders.get(module)
            if folder is None or module not in _built_modules(load_bench(folder)):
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


def _is_conclusive(loaded: LoadedBench, results: Sequence[Result]) -> bool:
    """Only a whole run that could reach everything shows that something is out of reach."""
    simulator = results[0].job.design.simulator
    needs_verilator = simulator != "verilator" and (
        any(config.only == "verilator" for config in loaded.bench.configs)
        or any(simulator not in test.simulators for test in loaded.tests.values())
    )
    return not needs_verilator and all(result.status != Status.FAILED for result in results)


def _idle_scoreboards(bench: str, results: Sequence[Result]) -> Iterator[str]:
    states = {state for result in results for state in result.scoreboards}
    for name in sorted({name for name, _ in states}):
        if (name, True) not in states:
            yield f"{bench}: the scoreboard {name} was given nothing to check in any test"


def _collects_everything(result: Result) -> bool:
    design = result.job.design
    return (design.simulator, design.coverage) == ("verilator", "full") and (
        result.status != Status.FAILED and not result.was_interrupted
    )


def _built_modules(loaded: LoadedBench) -> set[str]:
    try:
        return {each.name for each in select_sources(design_of(loaded, "verilator")).declarations}
    except QuadringError:
        return set()
