"""Judges each planned feature by the results and the coverage of a run."""

from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase

from quadring_dv.results.coverage import Coverage, Point, Score
from quadring_dv.results.jobs import Result, base_name
from quadring_dv.results.status import FeatureStatus, Status
from quadring_dv.results.verdict import Feature, JudgedFeature
from quadring_dv.signoff.plans import BenchPlan
from quadring_dv.sim.discovery import LoadedBench


def judge_features(
    loaded: LoadedBench,
    plan: BenchPlan,
    results: Sequence[Result],
    coverage: Coverage,
    tests: Collection[str] | None,
    *,
    conclusive: bool,
) -> list[JudgedFeature]:
    """`results` are the bench's own, and `tests` all that it has, if that is known."""
    owners = {loaded.name, *(fsm.module for fsm in loaded.bench.fsms)}
    groups: dict[str, list[Point]] = {}
    for point in coverage.hits:
        if point.group and point.module in owners:
            groups.setdefault(point.group, []).append(point)
    judged = []
    for feature in plan.features:
        bins = {
            pattern: [p for name in groups if fnmatchcase(name, pattern) for p in groups[name]]
            for pattern in feature.cover
        }
        own = [result for result in results if feature.names(result.job.test)]
        gap = _unwritten(feature, tests)
        if conclusive:
            gap = gap or _unreached(own, bins, coverage)
        score = Score()
        for point in {point for points in bins.values() for point in points}:
            coverage.count(point, score)
        judged.append(JudgedFeature(loaded.name, feature, *_status(feature, own, gap), score))
    return judged


def _status(feature: Feature, results: Sequence[Result], gap: str) -> tuple[FeatureStatus, str]:
    if failed := sorted({result.job.test for result in results if result.status == Status.FAILED}):
        return FeatureStatus.FAILED, f"{', '.join(failed)} failed"
    if gap:
        return FeatureStatus.MISSING, gap
    finished = {result.job.test for result in results if not result.was_interrupted}
    finished |= set(map(base_name, finished))
    if left_out := [test for test in feature.tests if test not in finished]:
        return FeatureStatus.NOT_RUN, f"{', '.join(left_out)} did not run"
    if all(result.status == Status.SKIPPED for result in results):
        return FeatureStatus.NOT_RUN, "its tests were skipped"
    return FeatureStatus.PASSED, ""


def _unwritten(feature: Feature, tests: Collection[str] | None) -> str:
    known = feature.tests if tests is None else {*tests, *map(base_name, tests)}
    if absent := [test for test in feature.tests if test not in known]:
        return f"the bench has no test {', '.join(absent)}"
    return "" if feature.tests else "it names no test"


def _unreached(
    results: Sequence[Result], bins: Mapping[str, Sequence[Point]], coverage: Coverage
) -> str:
    if all(result.status == Status.SKIPPED for result in results) and any(
        r.seconds for r in results
    ):
        return "every one of its tests skipped itself"
    for pattern, points in bins.items():
        if not points:
            return f"the bench has no cover point {pattern}"
        if not any(coverage.hits[point] or point in coverage.waived for point in points):
            return f"no bin of {pattern} was hit"
    return ""
