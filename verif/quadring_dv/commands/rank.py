"""Prints the fewest runs that give all of a report's coverage."""

import json
from pathlib import Path

from quadring.errors import QuadringError
from quadring_dv.commands.stored import named_report, newest_report
from quadring_dv.results.comparison import Case
from quadring_dv.results.coverage_file import load_coverage
from quadring_dv.results.ranking import goals_of, rank
from quadring_dv.results.summary import Summary
from quadring_dv.results.wording import short_path, warn

_KEYS = ("dut", "test", "seed", "parameters", "seconds", "replay")


def run_rank(report: Path | None, *, as_json: bool) -> int:
    folder = named_report(report) if report else newest_report()
    tests = Summary.load(folder).tests
    coverage = load_coverage(folder, len(tests))
    goals = goals_of(coverage)
    if unrecorded := coverage.unrecorded.bit_count():
        problem = (
            f"{short_path(folder)} has no record of which points {unrecorded} of its "
            f"{len(tests)} runs hit, because an earlier release ran them"
        )
        if unrecorded == len(tests) or any(0 in goal for goal in goals):
            raise QuadringError(f"{problem}. Run the regression again, and rank the new report.")
        warn(f"{problem}. The other runs give all of its coverage, so only those are ranked.")
    ranked = [(tests[run], new) for run, new in rank(goals, [test.seconds for test in tests])]
    if as_json:
        rows = [{key: getattr(t, key) for key in _KEYS} | {"new_points": new} for t, new in ranked]
        print(json.dumps({"tests": rows, "runs": len(tests), "points": goals.total()}, indent=1))
    elif not ranked:
        print(f"No passing test in {short_path(folder)} hit a coverage point.")
    else:
        print("New points  Run")
        for test, new in ranked:
            print(f"{new:10}  {Case.of(test)} seed {test.seed}\n{'':14}{test.replay}")
        print(
            f"{len(ranked)} of the {len(tests)} runs in {short_path(folder)} hit all "
            f"{goals.total()} of its covered points, in {sum(t.seconds for t, _ in ranked):.1f} s "
            f"instead of {sum(test.seconds for test in tests):.1f} s."
        )
    return 0
