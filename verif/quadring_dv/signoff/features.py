"""Judges each planned feature by the results and the coverage of a run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from quadring_dv.results.coverage import Coverage, Point, Score
from quadring_dv.results.jobs import Result
from quadring_dv.signoff.plans import BenchPlan, Feature
from quadring_dv.sim.discovery import LoadedBench

STATUSES = ("passed", "failed", "missing", "not run")


@dataclass(frozen=True)
class JudgedFeature:
    bench: str
    feature: Feature
    status: str
    reason: str
    bins: Score


def judge_features(
    loaded: LoadedBench,
    plan: BenchPlan,
    results: Sequence[Result],
    coverage: Coverage,
    *,
    whole: bool,
) -> list[JudgedFeature]:
    """`results` are the bench's own. `whole` says that no test of it was left out."""
    owners = {loaded.name, *(fsm.module for fsm in loaded.bench.fsms)}
    groups: dict[str, list[Point]] = {}
    for point in coverage.hits:
        if point.group and point.module in owners:
            groups.setdefault(point.group, []).append(point)
    # Only a run that could reach everything shows that something is out of reach.
    conclusive = (
        whole
        and all(result.status != "failed" for result in results)
        and not _needs_verilator(loaded, results[0].job.design.simulator)
    )
    judged = []
    for feature in plan.features:
        bins = {
            pattern: [p for name in groups if fnmatchcase(name, pattern) for p in groups[name]]
            for pattern in feature.cover
        }
        own = [result for result in results if result.job.test in feature.tests]
        gap = _unwritten(feature, loaded)
        if conclusive:
            gap = gap or _unreached(own, bins, coverage)
        score = Score()
        for point in {point for points in bins.values() for point in points}:
            coverage.count(point, score)
        judged.append(JudgedFeature(loaded.name, feature, *_status(feature, own, gap), score))
    return judged


def _status(feature: Feature, results: Sequence[Result], gap: str) -> tuple[str, str]:
    if failed := sorted({result.job.test for result in results if result.status == "failed"}):
        return "failed", f"{', '.join(failed)} failed"
    if gap:
        return "missing", gap
    finished = {result.job.test for result in results if not result.was_interrupted}
    if left_out := [test for test in feature.tests if test not in finished]:
        return "not run", f"{', '.join(left_out)} did not run"
    if all(result.status == "skipped" for result in results):
        return "not run", "its tests were skipped"
    return "passed", ""


def _unwritten(feature: Feature, loaded: LoadedBench) -> str:
    if absent := [test for test in feature.tests if test not in loaded.tests]:
        return f"the bench has no test {', '.join(absent)}"
    return "" if feature.tests else "it names no test"


def _unreached(
    results: Sequence[Result], bins: Mapping[str, Sequence[Point]], coverage: Coverage
) -> str:
    if all(result.status == "skipped" for result in results) and any(r.seconds for r in results):
        return "every one of its tests skipped itself"
    for pattern, points in bins.items():
        if not points:
            return f"the bench has no cover point {pattern}"
        if not any(coverage.hits[point] or point in coverage.waived for point in points):
            return f"no bin of {pattern} was hit"
    return ""


def _needs_verilator(loaded: LoadedBench, simulator: str) -> bool:
    return simulator != "verilator" and (
        any(config.only == "verilator" for config in loaded.bench.configs)
        or any(simulator not in test.simulators for test in loaded.tests.values())
    )
