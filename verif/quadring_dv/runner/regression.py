"""A whole regression: plan, run, report."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from quadring_dv.reports.coverage import collect
from quadring_dv.reports.publish import publish
from quadring_dv.reports.report import Report, git_revision, tool_versions
from quadring_dv.runner.console import Display, short_path, tally
from quadring_dv.runner.execute import simulation_environment
from quadring_dv.runner.jobs import Result
from quadring_dv.runner.plan import Plan, Selection, make_plan
from quadring_dv.runner.schedule import run_jobs
from quadring_dv.runner.workspace import run_folder
from quadring_dv.signoff.gate import Gate

INTERRUPTED = 130


def run_regression(selection: Selection, workers: int) -> int:
    """Returns the exit status, which is never a count: 256 failures would wrap to zero."""
    started, start = time.strftime("%Y-%m-%d %H:%M:%S %z"), time.monotonic()
    # Whatever can refuse to run does so here, while the last report is still whole.
    plan = make_plan(selection)
    gate = Gate(selection.roots)
    tools = tool_versions(selection.simulator)
    simulation_environment()
    revision = git_revision(selection.roots[0] if selection.roots else None)

    with run_folder() as folder:
        results, interrupted = _run(plan, folder, workers)
        coverage = collect(results)
        report = Report(
            simulator=selection.simulator,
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
    _print_summary(report, published)
    if interrupted:
        return INTERRUPTED
    return 0 if report.passed else 1


def _run(plan: Plan, folder: Path, workers: int) -> tuple[list[Result], bool]:
    """One result for every planned test, in the plan's order, even after Ctrl-C."""
    jobs = [entry.job if isinstance(entry, Result) else entry for entry in plan.entries]
    interrupted = False
    with Display(len(jobs)) as display, _termination_as_interrupt():
        try:
            for result in plan.settled:
                display.finished(result)
            run_jobs(plan.jobs, folder, workers, display)
        except KeyboardInterrupt:
            interrupted = True
    display.recap()
    finished = {result.job: result for result in display.results}
    return [finished.get(job) or Result(job, "skipped", "interrupted") for job in jobs], interrupted


@contextmanager
def _termination_as_interrupt() -> Iterator[None]:
    """Only the first signal interrupts, so that a second cannot cut the clean-up short."""
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
        numbers.append(signal.SIGHUP)

    def interrupt(number: int, frame: object) -> None:
        for other in numbers:
            signal.signal(other, lambda number, frame: None)
        raise KeyboardInterrupt

    previous = {number: signal.signal(number, interrupt) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _print_summary(report: Report, published: Path) -> None:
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
