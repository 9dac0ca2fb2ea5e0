"""A whole regression: run a plan, judge it, report."""

import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from quadring.toolchain import find_tool
from quadring_dv.reports.publish import publish
from quadring_dv.results.collection import collect
from quadring_dv.results.jobs import INTERRUPTED_MESSAGE, Job, Result
from quadring_dv.results.report import PROGRAMS, Report, git_revision, tool_versions
from quadring_dv.results.status import FeatureStatus, Status
from quadring_dv.results.summary import Summary
from quadring_dv.results.wording import short_path, tally
from quadring_dv.runner.console import Display
from quadring_dv.runner.executors import Executor, Resources
from quadring_dv.runner.plan import Plan
from quadring_dv.runner.schedule import run_jobs
from quadring_dv.runner.suites import Selection, job_of
from quadring_dv.runner.triage import jobs_for_waves
from quadring_dv.signoff.gate import Gate
from quadring_dv.sim.execute import libpython
from quadring_dv.sim.processes import INTERRUPTED, termination_as_interrupt
from quadring_dv.sim.workspace import run_folder

MANY_JOBS = 32
"""From this many on, starting Python for each would be most of a run's time."""


def run_regression(
    selection: Selection, plan: Plan, resources: Resources, baseline: Summary | None = None
) -> int:
    """Returns the exit status, which is never a count: 256 failures would wrap to zero."""
    started, start = time.strftime("%Y-%m-%d %H:%M:%S %z"), time.monotonic()
    # Whatever can refuse to run does so here, while the last report is still whole.
    gate = Gate(selection.roots)
    libpython()
    if not resources.scheduler:
        find_tool(PROGRAMS[selection.simulator])
    revision = git_revision(selection.roots[0] if selection.roots else None)
    has_many_runs = len(selection.seeds) > 1 or any(job.is_plain for job in plan.jobs)
    is_warm = len(plan.jobs) >= MANY_JOBS or (selection.simulator == "verilator" and has_many_runs)
    executor = resources.executor(warm=is_warm)

    with run_folder() as folder:
        results, interrupted = _run(plan, folder, executor, resources.failure_waves)
        coverage = collect(results)
        report = Report(
            simulator=selection.simulator,
            roots=[root.resolve() for root in selection.roots],
            shards=[selection.shard],
            started=started,
            seconds=time.monotonic() - start,
            interrupted=interrupted,
            results=results,
            coverage=coverage,
            verdict=gate.judge(results, coverage, plan.whole_runs),
            revision=revision,
            tools=tool_versions(selection.simulator, (r.tool_version for r in results)),
            whole_runs=plan.whole_runs,
        )
        published = publish(report, folder, baseline)
        for merged in folder.rglob("coverage*.dat"):
            merged.unlink()
    print_summary(report, published)
    if interrupted:
        return INTERRUPTED
    return 0 if report.passed else 1


def _run(
    plan: Plan, folder: Path, executor: Executor, failure_waves: int
) -> tuple[list[Result], bool]:
    """One result for every planned test, in the plan's order, even after Ctrl-C."""
    jobs = [job_of(entry) for entry in plan.entries]
    interrupted = False
    with Display(len(jobs)) as display, termination_as_interrupt(), closing(executor):
        try:
            for result in plan.settled:
                display.finished(result)
            run_jobs(plan.jobs, folder, executor, display, apart=len(plan.jobs) >= MANY_JOBS)
            again = jobs_for_waves(display.results, failure_waves)
            run_jobs([*again], folder / "waves", executor, _WaveRecorder(again, display))
        except KeyboardInterrupt:
            interrupted = True
    display.recap()
    done = {result.job: result for result in display.results}
    results = [done.get(job) or Result(job, Status.SKIPPED, INTERRUPTED_MESSAGE) for job in jobs]
    return results, interrupted


@dataclass
class _WaveRecorder:
    """Gives each failure the waves of its second run. The verdict stays that of the first."""

    originals: dict[Job, Result]
    display: Display

    def running(self, labels: Sequence[str]) -> None:
        self.display.running([f"{label}, with waves" for label in labels])

    def finished(self, result: Result) -> None:
        original, results = self.originals[result.job], self.display.results
        if result.signature == original.signature and result.waves:
            results[results.index(original)] = replace(original, waves=result.waves)
        else:
            self.display.note(f"No waves: {result.job.label} ended differently with them on.")


def print_summary(report: Report, published: Path) -> None:
    print()
    for applied in report.stale_waivers:
        waiver = applied.waiver
        print(f"Stale waiver in {short_path(waiver.origin)}: {applied.stale}\n    {waiver.source}")
    for judged in report.verdict.features:
        if judged.status == FeatureStatus.FAILED:
            print(f"Failed feature of {judged.bench}: {judged.feature.name}")
    for shortfall in report.verdict.shortfalls:
        print(f"Not signed off: {shortfall}")
    if report.verdict.features:
        print(f"Features: {report.feature_tally()}")
    if scores := report.coverage.scores(report.coverage.hits):
        print("Coverage: " + ", ".join(f"{name} {s.percent:g}%" for name, s in scores.items()))
    print(f"Report:   {short_path(published / 'index.html')}")
    if report.interrupted:
        print("Interrupted: the tests that did not finish are counted as skipped.")
    elif report.count(Status.SKIPPED) == len(report.results):
        print("Every selected test was skipped, so nothing was checked.")
    print(tally(report.results))
