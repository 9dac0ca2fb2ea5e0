"""Reads a report's folder back, to merge it with others or to run its failures again."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from quadring.errors import QuadringError
from quadring_dv.reports.coverage_formats import COVERAGE_VERSION
from quadring_dv.results.coverage import Coverage, Point
from quadring_dv.results.jobs import Result
from quadring_dv.results.summary import Summary, stored_document
from quadring_dv.sim.discovery import find_benches


@dataclass(frozen=True)
class StoredReport:
    folder: Path
    summary: Summary
    roots: Sequence[Path]
    results: Sequence[Result]

    def add_coverage_to(self, coverage: Coverage) -> None:
        with stored_document(self.folder / "coverage.json", COVERAGE_VERSION) as document:
            for *point, hits in document["points"]:
                if point[1] != "line":
                    coverage.add(Point(*point), hits)
            for *block, line, hits in document["blocks"]:
                coverage.blocks[Point(*block), line] += hits
            coverage.untoggled.update(map(tuple, document["untoggled"]))
            for module, file in document["files"].items():
                digest = document["digests"][module]
                if coverage.digests.setdefault(module, digest) != digest:
                    raise QuadringError(
                        f"{self.folder} ran another version of {module} than the other reports. "
                        "Merge only runs of the same RTL."
                    )
                coverage.files.setdefault(module, Path(file).resolve())
        coverage.derive_lines()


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
