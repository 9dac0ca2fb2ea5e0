"""A whole mutation run: choose the modules, try their mutants, report."""

import os
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from quadring.errors import QuadringError
from quadring_dv.mutation.campaign import Campaign, Options
from quadring_dv.mutation.equivalents import load_equivalents
from quadring_dv.mutation.report import MutationReport, print_summary, print_tried, write_reports
from quadring_dv.mutation.scores import shortfalls
from quadring_dv.reports.publish import put_in_place
from quadring_dv.results.report import git_revision, tool_versions
from quadring_dv.runner.plan import Selection, load_selected
from quadring_dv.signoff.criteria import load_criteria
from quadring_dv.signoff.plans import load_plan
from quadring_dv.sim.discovery import find_benches
from quadring_dv.sim.execute import simulation_environment
from quadring_dv.sim.processes import INTERRUPTED, Processes, termination_as_interrupt
from quadring_dv.sim.workspace import run_folder


def run_mutation(roots: Sequence[Path], duts: Sequence[str], options: Options, workers: int) -> int:
    start, cpu_start = time.monotonic(), _cpu_seconds()
    campaigns = _campaigns(roots, duts, options)
    targets = load_criteria(roots).mutation
    tools = tool_versions(options.simulator)
    simulation_environment()
    modules = [campaign.score for campaign in campaigns]
    with run_folder() as folder:
        interrupted = _run(campaigns, folder, workers)
        everything = {score.bench for score in modules} == find_benches(roots).keys()
        report = MutationReport(
            options=options,
            modules=modules,
            targets=targets,
            shortfalls=[*shortfalls(modules, targets, everything=everything and not interrupted)],
            interrupted=interrupted,
            seconds=time.monotonic() - start,
            cpu_seconds=_cpu_seconds() - cpu_start,
            revision=git_revision(roots[0] if roots else None),
            tools=tools,
        )
        write_reports(report, folder / "report")
        print_summary(report, put_in_place(folder / "report", "mutation"))
    return INTERRUPTED if interrupted else int(not report.passed)


def _campaigns(roots: Sequence[Path], duts: Sequence[str], options: Options) -> list[Campaign]:
    benches, broken = load_selected(Selection(roots=roots, duts=duts))
    if broken:
        raise QuadringError("\n".join(broken.values()))
    campaigns = []
    # System benches take longest, so they start first.
    for loaded in sorted(benches, key=lambda loaded: not loaded.bench.system):
        plan = load_plan(loaded.folder)
        modules = dict.fromkeys((loaded.name, *(plan.modules if plan else ())))
        for waiver in load_equivalents(loaded.folder):
            if waiver.module not in modules:
                raise QuadringError(
                    f"{loaded.folder} waives a mutant of {waiver.module}, which it does not check. "
                    "Move the waiver to that module's bench."
                )
        campaigns += [Campaign(loaded, module, options) for module in modules]
    return campaigns


def _run(campaigns: Sequence[Campaign], folder: Path, workers: int) -> bool:
    """Returns whether the run was interrupted."""
    processes = Processes()
    with termination_as_interrupt(), ThreadPoolExecutor(workers) as pool:
        try:
            futures = [
                pool.submit(c.run, folder / c.score.bench / c.score.module, processes, print_tried)
                for c in campaigns
            ]
            for future in futures:
                future.result()
        except KeyboardInterrupt:
            return True
        finally:
            processes.stop()
            pool.shutdown(cancel_futures=True)
    return False


def _cpu_seconds() -> float:
    return sum(os.times()[:4])
