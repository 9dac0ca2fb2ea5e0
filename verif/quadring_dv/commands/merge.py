"""Makes one report out of those of several shards, seeds or selections."""

import glob
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from quadring.errors import QuadringError
from quadring_dv.commands.regression import print_summary
from quadring_dv.commands.stored import StoredReport, read_baseline, read_report
from quadring_dv.commands.stored_sources import restore_sources
from quadring_dv.reports.publish import publish
from quadring_dv.results.coverage import Coverage
from quadring_dv.results.coverage_file import load_coverage
from quadring_dv.results.jobs import Job, Result, Run
from quadring_dv.results.report import Report, git_revision
from quadring_dv.results.summary import SUMMARY_FILE, Summary
from quadring_dv.results.wording import warn
from quadring_dv.runner.plan import load_suites
from quadring_dv.runner.suites import Selection
from quadring_dv.signoff.gate import Gate
from quadring_dv.sim.workspace import run_folder


def run_merge(folders: Sequence[Path], roots: Sequence[Path], baseline: Path | None = None) -> int:
    """Writes one report for each simulator, and judges it as it would a single run."""
    by_simulator: dict[str, list[StoredReport]] = {}
    for folder in _report_folders(folders):
        stored = read_report(folder, roots)
        by_simulator.setdefault(stored.summary.simulator, []).append(stored)
    reports = [_merge(parts) for _, parts in sorted(by_simulator.items())]
    baselines = {simulator: read_baseline(baseline, simulator) for simulator in by_simulator}
    for report in reports:
        with run_folder() as folder:
            print_summary(report, publish(report, folder, baselines[report.simulator]))
    return int(not all(report.passed for report in reports))


def _report_folders(folders: Sequence[Path]) -> list[Path]:
    found: set[Path] = set()
    for folder in folders:
        below = [p.parent.resolve() for p in folder.rglob(SUMMARY_FILE) if not _is_mutation(p)]
        if not below:
            raise QuadringError(f"{folder} holds no report. Name a folder with a summary.json.")
        found.update(below)
    return sorted(found)


def _is_mutation(summary: Path) -> bool:
    with suppress(ValueError, TypeError):
        return "counts" in json.loads(summary.read_text())
    return False


def _merge(parts: Sequence[StoredReport]) -> Report:
    summaries = [part.summary for part in parts]
    results = _all_results(parts)
    coverage = _all_coverage(parts, results)
    roots = sorted({root.resolve() for part in parts for root in part.roots})
    if restored := restore_sources(coverage, parts, git_revision(roots[0] if roots else None)):
        warn(
            f"the reports ran another revision of {', '.join(restored)}. They are merged with "
            "the source in their own pages, and are not held to this checkout's plans and targets."
        )
    whole_runs = {} if restored else _whole_runs(summaries, roots)
    verdict = Gate(roots).judge(results, coverage, whole_runs)
    shards = sorted({(index, count) for summary in summaries for index, count in summary.shards})
    verdict.shortfalls += _absent_shards(shards)
    revisions = {summary.revision for summary in summaries}
    return Report(
        simulator=summaries[0].simulator,
        roots=roots,
        shards=shards,
        started=min(summary.started for summary in summaries),
        seconds=sum(summary.seconds for summary in summaries),
        interrupted=any(summary.interrupted for summary in summaries),
        results=results,
        coverage=coverage,
        verdict=verdict,
        revision=revisions.pop() if len(revisions) == 1 else None,
        tools={
            tool: ", ".join(sorted({s.tools[tool] for s in summaries if tool in s.tools}))
            for summary in summaries
            for tool in summary.tools
        },
        whole_runs=whole_runs,
    )


def _whole_runs(summaries: Sequence[Summary], roots: Sequence[Path]) -> dict[str, list[Run]]:
    """The benches say, except for their plain tests, which only a run could list."""
    runs = {name: summary.runs_of(name) for summary in summaries for name in summary.whole_runs}
    benches = sorted({glob.escape(test.dut) for summary in summaries for test in summary.tests})
    for suite in load_suites(Selection(summaries[0].simulator, roots, benches))[0]:
        if (own := suite.whole_run()) is not None and not suite.loaded.is_random:
            runs[suite.loaded.name] = own
    return runs


def _all_results(parts: Sequence[StoredReport]) -> list[Result]:
    origins: dict[str, Path] = {}
    for part in parts:
        for result in part.results:
            if (other := origins.setdefault(result.job.label, part.folder)) != part.folder:
                raise QuadringError(
                    f"{other} and {part.folder} both ran {result.job.label}, which would count "
                    "twice. Leave one of them out."
                )
    return sorted((r for part in parts for r in part.results), key=lambda r: _order(r.job))


def _all_coverage(parts: Sequence[StoredReport], results: Sequence[Result]) -> Coverage:
    coverage = Coverage()
    positions = {result.job.label: position for position, result in enumerate(results)}
    for part in parts:
        own = load_coverage(part.folder, len(part.results))
        for module, digest in own.digests.items():
            if coverage.digests.get(module, digest) != digest:
                raise QuadringError(
                    f"{part.folder} ran another version of {module} than the other reports. "
                    "Merge only runs of the same RTL."
                )
        coverage.absorb(own, [positions[result.job.label] for result in part.results])
    return coverage


def _order(job: Job) -> tuple[object, ...]:
    return (
        job.design.bench,
        [(n, isinstance(v, str), v) for n, v in job.design.parameters],
        job.test,
        job.seed,
    )


def _absent_shards(shards: Sequence[tuple[int, int]]) -> Iterator[str]:
    for count in sorted({count for _, count in shards}):
        for index in range(1, count + 1):
            if (index, count) not in shards:
                yield f"the report of shard {index}/{count} is missing"
