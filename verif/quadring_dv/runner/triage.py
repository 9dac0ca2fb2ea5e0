"""Runs failures again: the first few with waves, or all those of the last regression."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from quadring.errors import QuadringError
from quadring.toolchain import reports_root
from quadring_dv.commands.stored import read_report
from quadring_dv.results.jobs import ANY_TEST, Job, Result
from quadring_dv.runner.console import failure_buckets
from quadring_dv.runner.plan import Plan, Selection, job_of, make_plan
from quadring_dv.tb.bench import SIMULATORS


def jobs_for_waves(results: Sequence[Result], count: int) -> dict[Job, Result]:
    """The quickest failure of each of the first `count` signatures, as a job with waves."""
    chosen = []
    for bucket in failure_buckets(results).values():
        if worthwhile := [result for result in bucket if _is_worth_waves(result)]:
            chosen.append(min(worthwhile, key=lambda result: result.seconds))
    return {
        replace(r.job, design=replace(r.job.design, waves=True, coverage="off")): r
        for r in chosen[:count]
    }


def _is_worth_waves(result: Result) -> bool:
    """A system's traced build, and a wait for a second hang, each take minutes."""
    job = result.job
    simulated = result.folder is not None and result.seconds < job.timeout_seconds
    return simulated and not (job.design.waves or job.design.system)


def plan_last_failures(simulator: str | None, *, waves: bool) -> tuple[Selection, Plan]:
    """Takes the newest report, unless a simulator is named."""
    files = [reports_root() / name / "summary.json" for name in SIMULATORS]
    files = [file for file in files if file.exists() and simulator in (None, file.parent.name)]
    if not files:
        raise QuadringError(f"There is no report in {reports_root()}. Run a regression first.")
    stored = read_report(max(files, key=_modified).parent)
    selection = Selection(stored.summary["simulator"], stored.roots, waves=waves)
    entries: dict[Job, Job | Result] = {}
    for job in (result.job for result in stored.results if result.status == "failed"):
        narrowed = replace(
            selection,
            duts=[job.design.bench],
            tests=[job.test],
            parameters=None if job.test == ANY_TEST else job.design.parameters,
            seeds=[job.seed],
            coverage=job.design.coverage,
        )
        entries |= {job_of(entry): entry for entry in make_plan(narrowed).entries}
    return selection, Plan([*entries.values()])


def _modified(file: Path) -> int:
    return file.stat().st_mtime_ns
