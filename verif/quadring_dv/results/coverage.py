"""Merged coverage. A point is known by its place and label, and adds up over its instances."""

import functools
import hashlib
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from operator import and_, or_
from pathlib import Path
from typing import NamedTuple

from quadring_dv.results.index_sets import index_set, members

METRICS = ("line", "branch", "expression", "toggle", "property", "fsm", "functional")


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


class Instance(NamedTuple):
    bench: str
    path: str
    """From the top of the simulation, with dots."""


@dataclass
class Score:
    hit: int = 0
    waived: int = 0
    total: int = 0

    def __add__(self, other: "Score") -> "Score":
        return Score(self.hit + other.hit, self.waived + other.waived, self.total + other.total)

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
    instances: dict[Instance, dict[Point | Block, bool]] = field(default_factory=dict)
    """Whether each instance hit each of its points and blocks. The figures take no notice of it."""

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

    def add_in(self, instance: Instance, parts: Iterable[Point | Block], is_hit: bool) -> None:
        own = self.instances.setdefault(instance, {})
        for part in parts:
            own[part] = is_hit or own.get(part, False)

    def points_in(self, instance: Instance) -> dict[Point, bool]:
        """Whether it hit each, with its blocks made into lines."""
        points: dict[Point, bool] = {}
        for part, is_hit in self.instances[instance].items():
            point = part if isinstance(part, Point) else _line_of(part)
            points[point] = is_hit and points.get(point, True)
        return points

    def absorb(self, other: "Coverage", positions: Sequence[int]) -> None:
        """Adds another report's coverage. `positions` are those that its runs have in this one."""
        moved = functools.cache(lambda runs: index_set(positions[run] for run in members(runs)))
        for point, hits in other.hits.items():
            if point.metric != "line":
                self.add(point, hits, moved(other.hit_by.get(point, 0)))
        for block, hits in other.blocks.items():
            self.add(block, hits, moved(other.hit_by.get(block, 0)))
        for instance, parts in other.instances.items():
            self.add_in(instance, parts, is_hit=False)
            self.add_in(instance, (part for part, is_hit in parts.items() if is_hit), is_hit=True)
        self.unrecorded |= moved(other.unrecorded)
        self.untoggled |= other.untoggled
        self.files = other.files | self.files
        self.digests |= other.digests
        self.derive_lines()

    def blocks_by_line(self) -> dict[Point, list[Block]]:
        lines: dict[Point, list[Block]] = {}
        for block in self.blocks:
            lines.setdefault(_line_of(block), []).append(block)
        return lines

    def derive_lines(self) -> None:
        """A line has run only when every block on it has."""
        for line, blocks in self.blocks_by_line().items():
            self.hits[line] = min(self.blocks[block] for block in blocks)
            if self.hits[line]:
                runs = [self.hit_by.get(block, 0) for block in blocks]
                # If no run has all of the blocks, the line belongs to those that share them.
                self.hit_by[line] = functools.reduce(and_, runs) or functools.reduce(or_, runs)


def file_digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()[:16] if file.is_file() else ""


def _line_of(block: Block) -> Point:
    return Point(block[0].module, "line", block[1])


def _percent(part: int, whole: int) -> float:
    """Rounds down, so that 100 means all."""
    return math.floor(10_000 * part / whole) / 100 if whole else 100.0
