"""Keeps each part's rows until what they measure changes, so that a stopped run goes on."""

import hashlib
import platform
import re
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from benchmarks.rows import FOLDER, Row
from synthesis.cache import cached

CHECKOUT = Path(__file__).resolve().parents[2]
KEPT = FOLDER / "kept"
DESIGN = ("compiler/quadring", "rtl", "requirements.txt")
"""What a result on the machine model or the RTL depends on."""
BENCHES = (*DESIGN, "verif/quadring_dv")
_HELPERS = ("rows", "model_files", "streaming", "against_float")


def processor() -> str:
    found = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else platform.machine()


def fingerprint(sources: Iterable[str]) -> str:
    digest = hashlib.sha256()
    for source in (CHECKOUT / name for name in sources):
        for path in sorted(source.rglob("*")) if source.is_dir() else [source]:
            if path.is_file() and path.suffix != ".pyc":
                digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


def kept(
    group: str,
    part: str,
    measure: Callable[[], list[Row]],
    sources: Iterable[str] = DESIGN,
    files: Iterable[Path] = (),
) -> list[Row]:
    """Calls `measure` unless this processor has already, with the same sources and files."""

    def make() -> dict[str, list[Row]]:
        print(f"Measuring {group}: {part}", file=sys.stderr)
        return {"rows": measure()}

    inputs = [*(Path(__file__).with_name(f"{name}.py") for name in (group, *_HELPERS)), *files]
    result = cached(KEPT / group / part, inputs, processor() + fingerprint(sources), make)
    return [Row(*row) for row in result["rows"]]
