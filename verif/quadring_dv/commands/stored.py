"""Reads a report's folder back, to merge it with others or to run its failures again."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from quadring.errors import QuadringError
from quadring_dv.reports.coverage_formats import COVERAGE_VERSION
from quadring_dv.reports.result_formats import SUMMARY_VERSION
from quadring_dv.results.coverage import Coverage, Point
from quadring_dv.results.jobs import Design, Job, Result
from quadring_dv.sim.discovery import find_benches


@dataclass(frozen=True)
class StoredReport:
    folder: Path
    summary: dict[str, Any]
    roots: Sequence[Path]
    results: Sequence[Result]

    def add_coverage_to(self, coverage: Coverage) -> None:
        with _document(self.folder / "coverage.json", COVERAGE_VERSION) as document:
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
    with _document(folder / "summary.json", SUMMARY_VERSION) as summary:
        roots = roots or [Path(root) for root in summary["benches"]]
        benches = find_benches(roots)
        results = []
        for test in summary["tests"]:
            if test["dut"] not in benches:
                raise QuadringError(f"{folder} is about the bench {test['dut']}, which is gone.")
            design = Design(
                folder=benches[test["dut"]],
                top=test["dut"],
                simulator=summary["simulator"],
                parameters=tuple(sorted(test["parameters"].items())),
                coverage=test["coverage"],
            )
            copies = {kind: folder / name for kind, name in test["attached"].items()}
            result = Result(
                Job(design, test["test"], test["seed"]),
                **{key: test[key] for key in ("status", "message", "seconds", "time_ns", "checks")},
                log=copies.get("log") or (Path(test["log"]) if test["log"] else None),
                waves=copies.get("waves"),
            )
            results.append(result)
    return StoredReport(folder, summary, roots, results)


@contextmanager
def _document(path: Path, version: int) -> Iterator[dict[str, Any]]:
    try:
        document = json.loads(path.read_text())
        if document["version"] != version:
            raise QuadringError(f"{path} is not in format {version}. Run the regression again.")
        yield document
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise QuadringError(
            f"{path} is not part of a regression's report ({error!r}). Run the regression again."
        ) from error
