"""A whole mutation run: choose the modules, try their mutants, report."""

import functools
import os
import time
from collections.abc import Sequence
from concurrent.futures import as_completed
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from quadring.errors import QuadringError
from quadring.toolchain import find_tool
from quadring_dv.mutation.campaign import Campaign, Options
from quadring_dv.mutation.equivalents import load_equivalents
from quadring_dv.mutation.report import MutationReport, print_summary, print_tried, write_reports
from quadring_dv.mutation.scores import ModuleScore, shortfalls
from quadring_dv.mutation.targets import Target, choose_targets
from quadring_dv.reports.publish import put_in_place
from quadring_dv.results.report import PROGRAMS, git_revision, tool_versions
from quadring_dv.runner.executors import Resources
from quadring_dv.runner.plan import list_plain_tests, load_suites
from quadring_dv.runner.suites import Selection, Suite
from quadring_dv.signoff.criteria import load_criteria
from quadring_dv.sim.discovery import find_benches
from quadring_dv.sim.execute import libpython
from quadring_dv.sim.processes import INTERRUPTED, termination_as_interrupt
from quadring_dv.sim.workspace import run_folder


def run_mutation(
    roots: Sequence[Path], duts: Sequence[str], options: Options, resources: Resources
) -> int:
    start, cpu_start = time.monotonic(), _cpu_seconds()
    goals = load_criteria(roots).mutation
    libpython()
    if not resources.scheduler:
        find_tool(PROGRAMS[options.simulator])
    selection = Selection(options.simulator, roots, duts, seeds=[options.seed], coverage="off")
    targets = _targets(selection, resources)
    everything = {b.name for target in targets for b in target.benches} == find_benches(
        roots
    ).keys()
    with run_folder() as folder:
        campaigns = [Campaign(t, options, folder / t.benches[0].name / t.module) for t in targets]
        interrupted = _run(campaigns, resources)
        modules = [campaign.score for campaign in campaigns]
        report = MutationReport(
            options=options,
            modules=modules,
            targets=goals,
            shortfalls=[*shortfalls(modules, goals, everything=everything and not interrupted)],
            interrupted=interrupted,
            seconds=time.monotonic() - start,
            cpu_seconds=_cpu_seconds() - cpu_start,
            revision=git_revision(roots[0] if roots else None),
            tools=_tools(campaigns, options),
        )
        write_reports(report, folder / "report")
        print_summary(report, put_in_place(folder / "report", "mutation"))
    return INTERRUPTED if interrupted else int(not report.passed)


def _targets(selection: Selection, resources: Resources) -> list[Target]:
    suites, broken = load_suites(selection)
    suites = [_where_it_runs(suite, selection) for suite in suites]
    list_plain_tests(suites, resources)
    if errors := [*broken.values(), *(error for suite in suites for error in suite.errors())]:
        raise QuadringError("\n".join(errors))
    # System benches take longest, so they start first.
    suites.sort(key=lambda suite: not suite.loaded.bench.system)
    targets = choose_targets(suites, selection.roots)
    for folder in (suite.loaded.folder for suite in suites):
        modules = {target.module for target in targets if folder in target.benches}
        for waiver in load_equivalents(folder):
            if waiver.module not in modules:
                raise QuadringError(
                    f"{folder} waives a mutant of {waiver.module}, which it does not check. "
                    "Move the waiver to that module's bench."
                )
    return targets


def _where_it_runs(suite: Suite, selection: Selection) -> Suite:
    """A bench that is for the other simulator alone gets its score there."""
    limits = {config.only for config in suite.loaded.bench.configs}
    if len(limits) > 1 or (only := limits.pop()) in (None, selection.simulator):
        return suite
    return Suite(suite.loaded, replace(selection, simulator=str(only)), suite.seeds)


def _run(campaigns: Sequence[Campaign], resources: Resources) -> bool:
    """Returns whether the run was interrupted. A farm reports a module when it is done with it."""
    with termination_as_interrupt(), closing(resources.executor()) as executor:
        try:
            running = {}
            for campaign in campaigns:
                campaign.on_verdict = None if resources.scheduler else print_tried
                lost = functools.partial(_lost, campaign.score)
                running[executor.submit(campaign.run, lost)] = campaign
            for future in as_completed(running):
                score = running[future].score = future.result()
                for tried in score.tried if resources.scheduler else ():
                    print_tried(tried)
        except KeyboardInterrupt:
            return True
    return False


def _tools(campaigns: Sequence[Campaign], options: Options) -> dict[str, str]:
    tools: dict[str, str] = {}
    for simulator in dict.fromkeys([options.simulator, *(each.simulator for each in campaigns)]):
        scores = (each.score for each in campaigns if each.simulator == simulator)
        tools |= tool_versions(simulator, (score.tool_version for score in scores))
    return tools


def _lost(score: ModuleScore, why: str) -> ModuleScore:
    return replace(score, problems=[why])


def _cpu_seconds() -> float:
    return sum(os.times()[:4])
