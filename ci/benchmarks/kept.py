"""Keeps each part's rows until what they measure changes, so that a stopped run goes on."""

import platform
import re
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from benchmarks.groups import version_of
from benchmarks.rows import FOLDER, Row
from synthesis.cache import cached

KEPT = FOLDER / "kept"


def processor() -> str:
    found = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else platform.machine()


def kept(
    group: str, part: str, measure: Callable[[], list[Row]], files: Iterable[Path] = ()
) -> list[Row]:
    """Calls `measure` unless this processor has already, with the same sources and files."""

    def make() -> dict[str, list[Row]]:
        print(f"Measuring {group}: {part}", file=sys.stderr)
        return {"rows": measure()}

    result = cached(KEPT / group / part, files, processor() + version_of(group), make)
    return [Row(*row) for row in result["rows"]]
