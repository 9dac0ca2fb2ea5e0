"""A benchmark's result, and the timing of the commands that it runs."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from quadring.errors import QuadringError
from quadring.toolchain import cache_root

FOLDER = cache_root() / "bench"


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


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float  # with the processes that it waited for
    peak_mib: float


def timed(program: str, *arguments: object, environment: Mapping[str, str] | None = None) -> Cost:
    """Runs one of the project's commands as a user would. Its output goes to a log."""
    command = [str(Path(sys.executable).with_name(program)), *map(str, arguments)]
    print(" ", program, *command[1:4], "...", file=sys.stderr)
    log, start = FOLDER / "command.log", time.perf_counter()
    with log.open("w") as output:
        process = subprocess.Popen(
            command, stdout=output, stderr=output, env={**os.environ, **(environment or {})}
        )
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise QuadringError(f"{' '.join(command)} failed; see {log}")
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return Cost(time.perf_counter() - start, cpu_seconds, usage.ru_maxrss / 1024)


def data_folder() -> Path:
    if not os.environ.get("QUADRING_DATA"):
        raise QuadringError("Set QUADRING_DATA to a folder with models/ and coco/; see figures.md.")
    return Path(os.environ["QUADRING_DATA"])
