"""Gathers the coverage that each run left in its folder."""

import functools
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from quadring_dv.results.coverage import Coverage, Point, file_digest
from quadring_dv.results.jobs import COVERAGE_FILE, DESIGN_FILE, Result
from quadring_dv.results.outcome import Outcome
from quadring_dv.results.status import Status
from quadring_dv.tb.toggles import SIGNALS_FILE, START_UP_FILE

_VERILATOR_METRICS = {"branch": "branch", "expr": "expression", "toggle": "toggle"}


def collect(results: Sequence[Result]) -> Coverage:
    """Only passing tests add hits. The others still add their points, so totals do not shrink."""
    coverage = Coverage()
    records: Counter[str] = Counter()
    hit_by: dict[str, int] = {}
    for position, result in sorted(enumerate(results), key=lambda pair: pair[1].job.label):
        if result.folder is None:
            continue
        run = 1 << position if result.status == Status.PASSED else 0
        _add_outcome(coverage, result.job.design.bench, Outcome.load(result.folder), run)
        for key, hits in _records_in(result.folder):
            records[key] += hits if run else 0
            if hits:
                hit_by[key] = hit_by.get(key, 0) | run
    builds = sorted({result.build for result in results if result.build})
    add_verilator_records(coverage, records, _declarations(builds), hit_by)
    coverage.digests = {module: file_digest(file) for module, file in coverage.files.items()}
    _note_untoggled(coverage, builds)
    return coverage


def _records_in(folder: Path) -> Iterator[tuple[str, int]]:
    yield from read_verilator_file(folder / COVERAGE_FILE)
    for key, hits in read_verilator_file(folder / START_UP_FILE):
        if "\x01t\x02toggle" not in key:
            yield key, hits


def read_verilator_file(path: Path) -> Iterator[tuple[str, int]]:
    if not path.exists():
        return
    with path.open(errors="replace") as lines:
        for line in lines:
            key, _, hits = line.rpartition("' ")
            # A simulator that was killed may leave half a line.
            if key.startswith("C '") and hits.endswith("\n"):
                yield key[3:], int(hits)


def add_verilator_records(
    coverage: Coverage,
    records: Mapping[str, int],
    declarations: Iterable[Sequence[Any]] = (),
    hit_by: Mapping[str, int] | None = None,
) -> None:
    """`declarations` give the name, the file, and the first and last line of each module."""
    spans: dict[Path, list[tuple[str, int, int]]] = {}
    for name, path, first_line, last_line in declarations:
        spans.setdefault(Path(path), []).append((name, first_line, last_line))
    for key, hits in records.items():
        fields = dict(item.split("\x02", 1) for item in key.split("\x01") if item)
        file, kind, label = _real(fields["f"]), fields["t"], fields.get("o", "")
        at = int(fields["l"])
        around = (name for name, start, end in spans.get(file, ()) if start <= at <= end)
        module = coverage.name_for(next(around, file.stem), file)
        metric = _VERILATOR_METRICS.get(kind, kind)
        point = Point(module, metric, at, int(fields["n"]), label=label)
        runs = hit_by.get(key, 0) if hit_by else 0
        if kind in _VERILATOR_METRICS:
            coverage.add(point, hits, runs)
        # The arms of an `if` are blocks of lines too, but those of a `?:` are not.
        if kind in ("line", "branch") and "S" in fields and not label.startswith("cond_"):
            for span in fields["S"].split(","):
                first, _, last = span.partition("-")
                for line in range(int(first), int(last or first) + 1):
                    coverage.add((point, line), hits, runs)
    coverage.derive_lines()


@functools.cache
def _real(path: str) -> Path:
    return Path(path).resolve()


def _declarations(builds: Iterable[Path]) -> Iterator[Sequence[Any]]:
    for build in builds:
        yield from json.loads((build / DESIGN_FILE).read_text())["declarations"]


def _add_outcome(coverage: Coverage, bench: str, outcome: Outcome, run: int) -> None:
    weight = int(run > 0)
    for group, bins in outcome.functional.items():
        for label, hits in bins.items():
            coverage.add(Point(bench, "functional", group=group, label=label), hits * weight, run)
    for fsm in outcome.fsm:
        # Another bench reaches the same register by a longer path.
        register = fsm["signal"] if fsm["module"] == bench else fsm["signal"].rpartition(".")[2]
        for label, hits in fsm["arcs"].items():
            arc = Point(fsm["module"], "fsm", group=register, label=label)
            coverage.add(arc, hits * weight, run)


def _note_untoggled(coverage: Coverage, builds: Iterable[Path]) -> None:
    toggled = {(p.module, p.line) for p in coverage.hits if p.metric == "toggle"}
    for file in (build / SIGNALS_FILE for build in builds):
        for module, line, name in json.loads(file.read_text()) if file.exists() else ():
            if module in coverage.files and (module, line) not in toggled:
                coverage.untoggled.add((module, name))
