"""A whole regression: run a plan, judge it, report."""

import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from quadring_dv.reports.publish import publish
from quadring_dv.results.coverage import collect
from quadring_dv.results.jobs import INTERRUPTED_MESSAGE, Job, Result
from quadring_dv.results.report import Report, git_revision, tool_versions
from quadring_dv.runner.console import Display, short_path, tally
from quadring_dv.runner.executors import Executor, LocalExecutor
from quadring_dv.runner.farm import FarmExecutor
from quadring_dv.runner.plan import Plan, Selection, job_of
from quadring_dv.runner.schedule import run_jobs
from quadring_dv.runner.triage import jobs_for_waves
from quadring_dv.signoff.gate import Gate
from quadring_dv.sim.execute import simulation_environment
from quadring_dv.sim.processes import INTERRUPTED, termination_as_interrupt
from quadring_dv.sim.workspace import run_folder


@dataclass(frozen=True)
class Resources:
    jobs: int
    scheduler: str | None = None
    failure_waves: int = 0
    """How many kinds of failure to run again with waves."""

    def executor(self, selection: Selection) -> Executor:
        if self.scheduler:
            return FarmExecutor(self.scheduler)
        warm = selection.simulator == "verilator" and len(selection.seeds) > 1
        return LocalExecutor(self.jobs, warm=warm)


def run_regression(selection: Selection, plan: Plan, resources: Resources) -> int:
    """Returns the exit status, which is never a count: 256 failures would wrap to zero."""
    started, start = time.strftime("%Y-%m-%d %H:%M:%S %z"), time.monotonic()
    # Whatever can refuse to run does so here, while the last report is still whole.
    gate = Gate(selection.roots)
    tools = tool_versions(selection.simulator)
    simulation_environment()
    revision = git_revision(selection.roots[0] if selection.roots else None)
    executor = resources.executor(selection)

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
            verdict=gate.judge(results, coverage),
            revision=revision,
            tools=tools,
        )
        published = publish(report, folder)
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
            run_jobs(plan.jobs, folder, executor, display)
            again = jobs_for_waves(display.results, failure_waves)
            run_jobs([*again], folder / "waves", executor, _WaveRecorder(again, display))
        except KeyboardInterrupt:
            interrupted = True
    display.recap()
    done = {result.job: result for result in display.results}
    results = [done.get(job) or Result(job, "skipped", INTERRUPTED_MESSAGE) for job in jobs]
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
        if judged.status == "failed":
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
    elif report.count("skipped") == len(report.results):
        print("Every selected test was skipped, so nothing was checked.")
    print(tally(report.results))
