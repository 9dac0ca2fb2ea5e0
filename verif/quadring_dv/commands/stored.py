"""Finds a report's folder and reads it back, to merge it, rank it or run its failures again."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from quadring.errors import QuadringError
from quadring.toolchain import reports_root
from quadring_dv.results.jobs import Result
from quadring_dv.results.summary import SUMMARY_FILE, Summary
from quadring_dv.sim.discovery import find_benches
from quadring_dv.tb.bench import SIMULATORS


@dataclass(frozen=True)
class StoredReport:
    folder: Path
    summary: Summary
    roots: Sequence[Path]
    results: Sequence[Result]


def read_report(folder: Path, roots: Sequence[Path] = ()) -> StoredReport:
    """`roots` says where the benches are, if they have moved since the run."""
    summary = Summary.load(folder)
    roots = roots or [Path(root) for root in summary.benches]
    benches = find_benches(roots)
    for test in summary.tests:
        if test.dut not in benches:
            raise QuadringError(f"{folder} is about the bench {test.dut}, which is gone.")
    results = [test.result(benches[test.dut], summary.simulator, folder) for test in summary.tests]
    return StoredReport(folder, summary, roots, results)


def newest_report(simulator: str | None = None) -> Path:
    if reports := _reports_in(reports_root(), simulator):
        return reports[-1]
    raise QuadringError(f"There is no report in {reports_root()}. Run a regression first.")


def named_report(path: Path, simulator: str | None = None) -> Path:
    """`path` is a report, a file in one, a kept run, or a folder like `build/reports`."""
    folder = path.parent if path.is_file() else path
    own = [each for each in (folder, folder / "report") if (each / SUMMARY_FILE).is_file()]
    if reports := own or _reports_in(folder, simulator) or _reports_in(folder, None):
        return reports[-1]
    raise QuadringError(f"{path} holds no report. Name a folder with a {SUMMARY_FILE}.")


def read_baseline(path: Path | None, simulator: str) -> Summary | None:
    """Call it before the run, whose report may replace this very one."""
    return Summary.load(named_report(path, simulator)) if path else None


def _reports_in(folder: Path, simulator: str | None) -> list[Path]:
    """The newest comes last."""
    files = [folder / name / SUMMARY_FILE for name in SIMULATORS if simulator in (None, name)]
    present = sorted(filter(Path.is_file, files), key=lambda file: file.stat().st_mtime_ns)
    return [file.parent for file in present]
