"""A thousand random programs on the RTL and on the machine model, with what they cover."""

import resource
from itertools import islice

from benchmarks.kept import kept
from benchmarks.rows import Row
from quadring.errors import QuadringError
from quadring_dv.programs.campaign import Campaign

PROGRAMS, MOST_FAILURES = 1000, 10


def _cpu_minutes() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages) / 60


def _measure() -> list[Row]:
    """A program that differs fails the group, and so does a hole in the coverage."""
    start, campaign = _cpu_minutes(), Campaign()
    if failures := list(islice(filter(None, campaign.run(range(PROGRAMS))), MOST_FAILURES)):
        raise QuadringError("\n".join(["", *failures]))
    coverage = campaign.coverage
    if holes := [hole for kind in coverage.points for hole in coverage.holes(kind)]:
        raise QuadringError(f"No program covers these: {'; '.join(holes)}.")
    work = f"{campaign.frames:,} frames, {campaign.cycles:,} cycles with loading"
    return [
        Row("Random programs on which RTL and model agree", PROGRAMS, "", work, at_least=1000),
        Row("Frames", campaign.frames, "", "of those programs"),
        Row("Result words compared", campaign.result_words, "", "16 bytes each"),
        *(
            Row(f"Covered {kind}", len(points), "", "from the programs' bytes", len(points))
            for kind, points in coverage.points.items()
        ),
        Row("The programs' cost", _cpu_minutes() - start, "min", "CPU time, with any builds"),
    ]


def rows() -> list[Row]:
    return kept("programs", "programs", _measure)
