"""Every test of every bench, with twenty seeds."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from benchmarks.kept import kept
from benchmarks.rows import Row, added_up, summary_of
from quadring_dv.sim.discovery import find_benches

SEEDS = 20
SYSTEMS = ("quadring_die", "quadring_ring")

Runs = list[dict[str, Any]]


def _regress(simulator: str, seed: int, duts: Iterable[str], *more: str) -> tuple[Runs, float]:
    options = "--sim", simulator, "--coverage", "off", "--seed", seed, "--dut", _listed(duts)
    summary, cost = summary_of(simulator, "regression", *options, *more)
    return summary["tests"], cost.cpu_seconds


def _listed(names: Iterable[str]) -> str:
    return ",".join(sorted({*names}))


def _never_run(runs: Runs) -> set[tuple[str, str]]:
    ran = {(run["dut"], run["test"]) for run in runs if run["status"] != "skipped"}
    return {(run["dut"], run["test"]) for run in runs} - ran


def _measure(duts: Iterable[str], seed: int) -> list[Row]:
    """Under Verilator, and under Icarus for the tests that run only there."""
    runs, seconds = _regress("verilator", seed, duts)
    if left := _never_run(runs):
        duts, tests = zip(*left, strict=True)
        more, more_seconds = _regress("icarus", seed, duts, "--test", _listed(tests))
        runs, seconds = runs + more, seconds + more_seconds
    left, runs = _never_run(runs), [run for run in runs if run["status"] != "skipped"]
    failed = [run for run in runs if run["status"] != "passed"]
    return [
        Row("Runs", len(runs), "", "under Verilator, or else under Icarus"),
        Row("Runs of the die and the ring", sum(r["dut"] in SYSTEMS for r in runs), "", "of those"),
        Row("Failed runs", len(failed), "", "of those", at_most=0),
        Row("Runs that both simulators skip", len(left), "", "beside those", at_most=0),
        *(Row(f"Failed: {run['replay']}", 1, "", str(run["signature"])) for run in failed),
        Row("The seeds' cost", seconds / 60, "min", "CPU time, with the builds"),
    ]


def rows() -> list[Row]:
    """The modules go first, because they are quick."""
    parts = {"modules": find_benches(()).keys() - {*SYSTEMS}, "systems": {*SYSTEMS}}
    measured = (
        kept("seeds", f"{part}, seed {seed}", partial(_measure, duts, seed))
        for part, duts in parts.items()
        for seed in range(1, SEEDS + 1)
    )
    return [Row("Seeds", SEEDS, "", "from 1 on"), *added_up(measured)]
