"""`make test` in a fresh clone, with its time and coverage, and the checks too slow for it."""

import json
import os
import re
import shutil
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

from benchmarks.groups import CHECKOUT
from benchmarks.kept import kept
from benchmarks.model_files import data_folder
from benchmarks.rows import Row, named, timed
from quadring.errors import QuadringError
from quadring_dv.results.report import git_revision

MOST_MINUTES = 45
SLOW_TARGETS = ("verilog", "check-package")
# The variables of the make that runs the benchmarks must not reach these.
_PLAIN_MAKE = {"MAKEFLAGS": "", "MAKELEVEL": ""}


def _regression_rows(clone: Path, simulator: str) -> list[Row]:
    summary = json.loads((clone / f"build/reports/{simulator}/summary.json").read_text())
    statuses = Counter(test["status"] for test in summary["tests"])
    rows = [
        *(Row(status, statuses[status], "", "tests, seed 1") for status in ("passed", "skipped")),
        Row("features", len(summary["features"]), "", "in the benches' plans"),
        Row("time", summary["seconds"] / 60, "min", "on the clock, with the builds"),
    ]
    if summary["targets_held"]:
        for key, method in ("coverage", "after waivers"), ("coverage_raw", "before waivers"):
            rows += [Row(f"{name} {method}", n, "%", "") for name, n in summary[key].items()]
    return named(simulator, rows)


def _make_test() -> list[Row]:
    clone, data = Path(tempfile.mkdtemp(prefix="quadring-test.")), data_folder().resolve()
    timed("git", "clone", "--quiet", CHECKOUT, clone)
    environment = _PLAIN_MAKE | {"QUADRING_DATA": str(data), "QUADRING_BUILD": ""}
    cost = timed("make", "--keep-going", "-C", clone, "test", environment=environment)
    printed, cores = cost.log.read_text(), len(os.sched_getaffinity(0))
    method = f"on the clock, on {cores} cores, in a fresh clone and with the installation"
    rows = [
        Row("make test", cost.seconds / 60, "min", method, at_most=MOST_MINUTES),
        Row("Proofs", len(re.findall(r"prove +proved", printed)), "", "by `make formal`"),
        Row("pytest: passed", int(re.findall(r"(\d+) passed.* in ", printed)[-1]), "", "tests"),
        *_regression_rows(clone, "verilator"),
        *_regression_rows(clone, "icarus"),
    ]
    shutil.rmtree(clone)  # after a failure it stays, for its logs
    return rows


def _make(target: str) -> list[Row]:
    cost = timed("make", "-C", CHECKOUT, target, environment=_PLAIN_MAKE)
    return [Row(f"make {target}", cost.seconds / 60, "min", "on the clock; it passes")]


def rows() -> list[Row]:
    """Any file may change these results, so they are kept only for one commit."""
    commit = git_revision(CHECKOUT)
    if commit is None or commit.endswith("-dirty"):
        raise QuadringError("It checks the last commit. Commit your changes first.")
    found = kept("checks", "test", _make_test)
    for target in SLOW_TARGETS:
        found += kept("checks", target, partial(_make, target))
    return found
