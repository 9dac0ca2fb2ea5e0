"""Gathers the coverage that each run left in its folder."""

import functools
import itertools
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from quadring_dv.results.coverage import Block, Coverage, Instance, Point, file_digest
from quadring_dv.results.jobs import COVERAGE_FILE, DESIGN_FILE, Result, counts_by_instance
from quadring_dv.results.outcome import Outcome
from quadring_dv.results.status import Status
from quadring_dv.tb.toggles import SIGNALS_FILE, START_UP_FILE

_VERILATOR_METRICS = {
    "branch": "branch",
    "expr": "expression",
    "toggle": "toggle",
    "user": "property",
}
_HIERARCHY = "\x01h\x02"


def collect(results: Sequence[Result]) -> Coverage:
    """Only passing tests add hits. The others still add their points, so totals do not shrink."""
    coverage = Coverage()
    builds = sorted({result.build for result in results if result.build})
    reader = VerilatorRecords(coverage, _declarations(builds))
    ordered = sorted(enumerate(results), key=lambda pair: pair[1].job.label)
    for bench, group in itertools.groupby(ordered, key=lambda pair: pair[1].job.design.bench):
        records: dict[str, int] = {}
        hit_by: dict[str, int] = {}
        by_instance = True
        for position, result in group:
            if result.folder is None:
                continue
            by_instance &= counts_by_instance(result.tool_version)
            run = 1 << position if result.status == Status.PASSED else 0
            _add_outcome(coverage, bench, Outcome.load(result.folder), run)
            for key, hits in _records_in(result.folder):
                if hits and run:
                    records[key] = records.get(key, 0) + hits
                    hit_by[key] = hit_by.get(key, 0) | run
                else:
                    records.setdefault(key, 0)
        for key, hits in records.items():
            reader.add(key, hits, hit_by.get(key, 0), bench if by_instance else None)
    coverage.derive_lines()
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


class VerilatorRecords:
    """Turns the records of Verilator's coverage files into points and blocks."""

    def __init__(self, coverage: Coverage, declarations: Iterable[Sequence[Any]]) -> None:
        """`declarations` give the name, the file, and the first and last line of each module."""
        self._coverage = coverage
        self._spans: dict[Path, dict[str, range]] = {}
        for name, path, first_line, last_line in declarations:
            self._spans.setdefault(Path(path), {})[name] = range(first_line, last_line + 1)
        self._parts = functools.cache(self._parts_at)

    def add(self, key: str, hits: int, runs: int, bench: str | None) -> None:
        """With `bench`, the record also counts for its own instance."""
        place, _, path = key.partition(_HIERARCHY)
        parts = self._parts(place)
        for part in parts:
            self._coverage.add(part, hits, runs)
        if bench and parts:
            if isinstance(parts[0], Point) and parts[0].metric == "property":
                path = _instance_around(path, parts[0].label)
            self._coverage.add_in(Instance(bench, path), parts, hits > 0)

    def _parts_at(self, place: str) -> list[Point | Block]:
        fields = dict(item.split("\x02", 1) for item in place.split("\x01") if item)
        file, kind, label = _real(fields["f"]), fields["t"], fields.get("o", "")
        at = int(fields["l"])
        around = (name for name, lines in self._spans.get(file, {}).items() if at in lines)
        module = self._coverage.name_for(next(around, file.stem), file)
        point = Point(module, _VERILATOR_METRICS.get(kind, kind), at, int(fields["n"]), label=label)
        parts: list[Point | Block] = [point] if kind in _VERILATOR_METRICS else []
        # The arms of an `if` are blocks of lines too, but those of a `?:` are not.
        if kind in ("line", "branch") and "S" in fields and not label.startswith("cond_"):
            for span in fields["S"].split(","):
                first, _, last = span.partition("-")
                parts += [(point, line) for line in range(int(first), int(last or first) + 1)]
        return parts


def _instance_around(path: str, label: str) -> str:
    """A cover statement's path goes on to its label, with any blocks around that mangled in."""
    instance, _, last = path.rpartition(".")
    return instance if instance and (last == label or "__DOT__" in last) else path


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
