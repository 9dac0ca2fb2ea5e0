"""Merged coverage. A point is known by its place and label, never by hierarchy or position."""

import functools
import hashlib
import json
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from operator import and_, or_
from pathlib import Path
from typing import Any, NamedTuple

from quadring_dv.results.index_sets import index_set, members
from quadring_dv.results.jobs import COVERAGE_FILE, DESIGN_FILE, Result
from quadring_dv.results.outcome import Outcome
from quadring_dv.results.status import Status
from quadring_dv.tb.toggles import SIGNALS_FILE, START_UP_FILE

METRICS = ("line", "branch", "expression", "toggle", "fsm", "functional")
_VERILATOR_METRICS = {"branch": "branch", "expr": "expression", "toggle": "toggle"}


class Point(NamedTuple):
    module: str
    metric: str
    line: int = 0
    column: int = 0
    group: str = ""
    """The cover point, cross or state register of a bin. Points in the source have none."""
    label: str = ""


Block = tuple[Point, int]
"""A block of code, on one of its lines."""


@dataclass
class Score:
    hit: int = 0
    waived: int = 0
    total: int = 0

    @property
    def missed(self) -> int:
        return self.total - self.hit - self.waived

    @property
    def percent(self) -> float:
        return _percent(self.hit, self.total - self.waived)

    @property
    def raw_percent(self) -> float:
        return _percent(self.hit, self.total)


@dataclass
class Coverage:
    hits: dict[Point, int] = field(default_factory=dict)
    files: dict[str, Path] = field(default_factory=dict)
    """The source of each module that has code coverage."""
    digests: dict[str, str] = field(default_factory=dict)
    """Tells whether two runs measured the same source."""
    blocks: Counter[Block] = field(default_factory=Counter)
    """The count of each block of code on each of its lines. These add up; line counts do not."""
    untoggled: set[tuple[str, str]] = field(default_factory=set)
    """The (module, signal) pairs without toggle points, mostly for being too wide."""
    waived: dict[Point, str] = field(default_factory=dict)
    """Missed points that a waiver excuses, with its reason."""
    hit_by: dict[Point | Block, int] = field(default_factory=dict)
    """The runs that hit each, as an index set of their positions in the report."""
    unrecorded: int = 0
    """The runs that `hit_by` lacks, because the release that ran them kept no such record."""

    def by_module(self) -> dict[str, list[Point]]:
        modules: dict[str, list[Point]] = {}
        for point in self.hits:
            modules.setdefault(point.module, []).append(point)
        return dict(sorted(modules.items()))

    def scores(self, points: Iterable[Point]) -> dict[str, Score]:
        """A metric without points is left out."""
        scores = {metric: Score() for metric in METRICS}
        for point in points:
            self.count(point, scores[point.metric])
        return {metric: score for metric, score in scores.items() if score.total}

    def count(self, point: Point, score: Score) -> None:
        score.total += 1
        score.hit += self.hits[point] > 0
        score.waived += point in self.waived

    def name_for(self, module: str, file: Path) -> str:
        """Two benches may each have a module of one name, whose points must not add up."""
        name, number = module, 1
        while self.files.setdefault(name, file) != file:
            number += 1
            name = f"{module}~{number}"
        return name

    def add(self, part: Point | Block, hits: int, runs: int = 0) -> None:
        if isinstance(part, Point):
            self.hits[part] = self.hits.get(part, 0) + hits
        else:
            self.blocks[part] += hits
        if hits and runs:
            self.hit_by[part] = self.hit_by.get(part, 0) | runs

    def absorb(self, other: "Coverage", positions: Sequence[int]) -> None:
        """Adds another report's coverage. `positions` are those that its runs have in this one."""
        moved = functools.cache(lambda runs: index_set(positions[run] for run in members(runs)))
        for point, hits in other.hits.items():
            if point.metric != "line":
                self.add(point, hits, moved(other.hit_by.get(point, 0)))
        for block, hits in other.blocks.items():
            self.add(block, hits, moved(other.hit_by.get(block, 0)))
        self.unrecorded |= moved(other.unrecorded)
        self.untoggled |= other.untoggled
        self.files = other.files | self.files
        self.digests |= other.digests
        self.derive_lines()

    def blocks_by_line(self) -> dict[Point, list[Block]]:
        lines: dict[Point, list[Block]] = {}
        for block, line in self.blocks:
            lines.setdefault(Point(block.module, "line", line), []).append((block, line))
        return lines

    def derive_lines(self) -> None:
        """A line has run only when every block on it has."""
        for line, blocks in self.blocks_by_line().items():
            self.hits[line] = min(self.blocks[block] for block in blocks)
            if self.hits[line]:
                runs = [self.hit_by.get(block, 0) for block in blocks]
                # If no run has all of the blocks, the line belongs to those that share them.
                self.hit_by[line] = functools.reduce(and_, runs) or functools.reduce(or_, runs)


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


def file_digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()[:16] if file.is_file() else ""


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


def _percent(part: int, whole: int) -> float:
    """Rounds down, so that 100 means all."""
    return math.floor(10_000 * part / whole) / 100 if whole else 100.0
