"""Plans the failures of the last regression again."""

import glob
from collections.abc import Sequence
from dataclasses import replace

from quadring_dv.commands.stored import newest_report, read_report
from quadring_dv.results.jobs import ANY_TEST, Design, Job, Result, Run
from quadring_dv.results.status import Status
from quadring_dv.runner.executors import Resources
from quadring_dv.runner.plan import Plan, make_plan
from quadring_dv.runner.suites import Selection, job_of


def plan_last_failures(
    simulator: str | None, resources: Resources, *, waves: bool
) -> tuple[Selection, Plan]:
    """Takes the newest report, unless a simulator is named."""
    stored = read_report(newest_report(simulator))
    selection = Selection(stored.summary.simulator, stored.roots, waves=waves)
    failed: dict[tuple[Design, int], list[str]] = {}
    for job in (result.job for result in stored.results if result.status == Status.FAILED):
        failed.setdefault((job.design, job.seed), []).append(job.test)
    entries: dict[Job, Job | Result] = {}
    whole_runs: dict[str, Sequence[Run]] = {}
    for (design, seed), tests in failed.items():
        narrowed = replace(
            selection, duts=[glob.escape(design.bench)], seeds=[seed], coverage=design.coverage
        )
        if ANY_TEST not in tests:
            narrowed = replace(narrowed, tests=tests, parameters=design.parameters)
        plan = make_plan(narrowed, resources)
        entries |= {job_of(entry): entry for entry in plan.entries}
        whole_runs.update(plan.whole_runs)
    return selection, Plan([*entries.values()], whole_runs)
