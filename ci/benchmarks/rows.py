"""A benchmark's result, and the timing of the commands that it runs."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from quadring.errors import QuadringError
from quadring.toolchain import cache_root, reports_root

FOLDER = cache_root() / "bench"
# A command's peak memory starts at its parent's, so it needs a small parent.
_PRINT_PEAK = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:])
print("\\nPeak KiB:", resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


class Row(NamedTuple):
    measure: str
    value: float
    unit: str
    method: str
    at_least: float | None = None
    at_most: float | None = None

    @property
    def is_short(self) -> bool:
        too_low = self.at_least is not None and self.value < self.at_least
        return too_low or (self.at_most is not None and self.value > self.at_most)


def named(prefix: str, rows: Iterable[Row]) -> list[Row]:
    return [row._replace(measure=f"{prefix}: {row.measure}") for row in rows]


def added_up(parts: Iterable[Iterable[Row]]) -> list[Row]:
    """One row for each name, with the sum of its values."""
    totals: dict[str, Row] = {}
    for row in (row for part in parts for row in part):
        before = totals[row.measure].value if row.measure in totals else 0
        totals[row.measure] = row._replace(value=before + row.value)
    return [*totals.values()]


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float  # with the processes that it waited for
    peak_mib: float
    log: Path


def new_log(program: str) -> Path:
    (FOLDER / "logs").mkdir(exist_ok=True)
    return FOLDER / f"logs/{datetime.now(UTC):%Y%m%d-%H%M%S-%f}.{program}.log"


def timed(
    program: str,
    *arguments: object,
    environment: Mapping[str, str] | None = None,
    may_fail: bool = False,
) -> Cost:
    """Runs make, git or one of the project's commands as a user would. Its output goes to a log."""
    own = Path(sys.executable).with_name(program)
    command = [str(own) if own.exists() else program, *map(str, arguments)]
    print(" ", program, *command[1:4], "...", file=sys.stderr)
    log, start = new_log(program), time.perf_counter()
    with log.open("w") as output:
        process = subprocess.Popen(
            [sys.executable, "-c", _PRINT_PEAK, *command],
            stdout=output,
            stderr=output,
            env={**os.environ, **(environment or {})},
        )
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode and not may_fail:
        raise QuadringError(f"{' '.join(command)} failed; see {log}")
    cpu_seconds = usage.ru_utime + usage.ru_stime
    seconds, peak_kib = time.perf_counter() - start, int(log.read_bytes().split()[-1])
    return Cost(seconds, cpu_seconds, peak_kib / 1024, log)


def summary_of(report: str, *arguments: object, **options: Any) -> tuple[dict[str, Any], Cost]:
    """Runs `quadring-dv`, and reads that report. A failed test is a result too."""
    summary = reports_root() / report / "summary.json"
    summary.unlink(missing_ok=True)
    cost = timed("quadring-dv", *arguments, may_fail=True, **options)
    if not summary.exists() or (found := json.loads(summary.read_text()))["interrupted"]:
        raise QuadringError(f"quadring-dv did not finish; see {cost.log}")
    return found, cost
