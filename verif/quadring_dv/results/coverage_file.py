"""`coverage.json`: every point with its count and its runs, for `merge` and `rank` to read back.

A run is known by its position among the `tests` of the `summary.json` beside it. An instance
lists the positions of its parts among the points and then the blocks: all of them, then those hit.
"""

import json
from collections.abc import Iterable
from pathlib import Path

from quadring_dv.results.coverage import Block, Coverage, Instance, Point
from quadring_dv.results.index_sets import as_ranges, from_ranges, index_set, members
from quadring_dv.results.summary import stored_document
from quadring_dv.results.wording import short_path

COVERAGE_JSON = "coverage.json"
COVERAGE_VERSION = 1


def save_coverage(coverage: Coverage, folder: Path) -> None:
    points, blocks = sorted(coverage.hits), sorted(coverage.blocks)
    sets: dict[int, int] = {}

    def set_numbers(parts: Iterable[Point | Block]) -> list[int]:
        return [sets.setdefault(coverage.hit_by.get(part, 0), len(sets)) for part in parts]

    numbers = {part: number for number, part in enumerate([*points, *blocks])}

    def ranges(parts: Iterable[Point | Block]) -> str:
        return as_ranges(index_set(numbers[part] for part in parts))

    document = {
        "version": COVERAGE_VERSION,
        "files": {module: short_path(file) for module, file in sorted(coverage.files.items())},
        "columns": [*Point._fields, "hits"],
        "points": [[*point, coverage.hits[point]] for point in points],
        "blocks": [[*block, line, coverage.blocks[block, line]] for block, line in blocks],
        "digests": dict(sorted(coverage.digests.items())),
        "untoggled": sorted(coverage.untoggled),
        "hit_by": {
            "points": set_numbers(points),
            "blocks": set_numbers(blocks),
            "sets": [as_ranges(runs) for runs in sets],
            "unrecorded": as_ranges(coverage.unrecorded),
        },
        "instances": [
            [*instance, ranges(parts), ranges(part for part in parts if parts[part])]
            for instance, parts in sorted(coverage.instances.items())
        ],
    }
    (folder / COVERAGE_JSON).write_text(json.dumps(document, separators=(",", ":")) + "\n")


def load_coverage(folder: Path, run_count: int) -> Coverage:
    with stored_document(folder / COVERAGE_JSON, COVERAGE_VERSION) as document:
        coverage = Coverage(
            hits={Point(*point): int(hits) for *point, hits in document["points"]},
            files={module: Path(file).resolve() for module, file in document["files"].items()},
            digests={module: document["digests"][module] for module in document["files"]},
            untoggled={(module, name) for module, name in document["untoggled"]},
        )
        for *block, line, hits in document["blocks"]:
            coverage.blocks[Point(*block), line] = int(hits)
        parts: list[Point | Block] = [*coverage.hits, *coverage.blocks]
        for bench, path, own, hit in document.get("instances", ()):
            for ranges, is_hit in ((own, False), (hit, True)):
                listed = (parts[n] for n in members(from_ranges(ranges, len(parts))))
                coverage.add_in(Instance(bench, path), listed, is_hit)
        if record := document.get("hit_by"):
            sets = [from_ranges(text, run_count) for text in record["sets"]]
            numbers = record["points"] + record["blocks"]
            coverage.hit_by = {part: sets[n] for part, n in zip(parts, numbers, strict=True)}
            coverage.unrecorded = from_ranges(record["unrecorded"], run_count)
        else:
            coverage.unrecorded = (1 << run_count) - 1
        return coverage
