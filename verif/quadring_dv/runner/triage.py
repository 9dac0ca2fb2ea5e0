"""Chooses the failures that are worth running again with waves."""

from collections.abc import Sequence
from dataclasses import replace

from quadring_dv.results.jobs import ANY_TEST, Job, Result
from quadring_dv.results.wording import failure_buckets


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
    return simulated and not (job.design.waves or job.design.system or job.test == ANY_TEST)
