"""The figures of the kept runs, oldest first."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from quadring.errors import QuadringError
from quadring_dv.results.comparison import measure_alike
from quadring_dv.results.coverage import METRICS, Score
from quadring_dv.results.status import Status
from quadring_dv.results.summary import SUMMARY_FILE, Summary

_MOST_RUNS = 30
_PASS_RATE = "pass rate"


@dataclass(frozen=True)
class KeptRun:
    summary: Summary
    is_alike: bool
    """Whether it measured what the newest run did."""

    @property
    def figures(self) -> dict[str, float]:
        statuses = [test.status for test in self.summary.tests if test.status != Status.SKIPPED]
        score = Score(hit=statuses.count(Status.PASSED), total=len(statuses))
        return ({_PASS_RATE: score.percent} if statuses else {}) | self.summary.coverage


def kept_runs(newest: Summary, own: Path) -> list[KeptRun]:
    """Those under the same simulator. `own` is the newest one's report, in its run's folder."""
    files = own.parent.parent.glob(f"*/{own.name}/{SUMMARY_FILE}")
    earlier = []
    for folder in sorted(file.parent for file in files if file.parent != own)[-_MOST_RUNS:]:
        # Another regression may be writing it, or clearing it out.
        with suppress(QuadringError):
            earlier.append(Summary.load(folder))
    return [
        KeptRun(summary, measure_alike(summary, newest))
        for summary in (*earlier, newest)
        if summary.simulator == newest.simulator
    ]


def series(runs: Sequence[KeptRun]) -> dict[str, list[float]]:
    """Each figure of the newest run, over the runs that are like it."""
    alike = [run.figures for run in runs if run.is_alike]
    names = [name for name in (_PASS_RATE, *METRICS) if name in alike[-1]]
    return {name: [figures[name] for figures in alike if name in figures] for name in names}
