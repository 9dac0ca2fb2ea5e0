"""Coverage by instance, as a tree for each bench."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from quadring_dv.results.coverage import Coverage, Point, Score


@dataclass
class Node:
    """An instance, or a generate block around some."""

    path: tuple[str, ...]
    modules: list[str] = field(default_factory=list)
    """Where its own points are. There are several if it includes code from another file."""
    scores: dict[str, Score] = field(default_factory=dict)
    """Of its own points, and all those below it."""
    hidden: list[Point] = field(default_factory=list)
    """Its own missed points that the module's figures count as hit, thanks to another instance."""


Trees = dict[str, list[Node]]
"""Each bench's nodes, with a parent before its children."""


def hierarchies(coverage: Coverage) -> Trees:
    trees: dict[str, dict[tuple[str, ...], Node]] = {}
    for instance in coverage.instances:
        tree, path = trees.setdefault(instance.bench, {}), tuple(instance.path.split("."))
        prefixes = (path[:depth] for depth in range(1, len(path) + 1))
        lineage = [tree.setdefault(prefix, Node(prefix)) for prefix in prefixes]
        points, own = coverage.points_in(instance), dict[str, Score]()
        for point, is_hit in points.items():
            score = own.setdefault(point.metric, Score())
            score.total += 1
            score.hit += is_hit
            score.waived += point in coverage.waived
        for node in lineage:
            for metric, score in own.items():
                node.scores[metric] = node.scores.get(metric, Score()) + score
        lineage[-1].modules = sorted({point.module for point in points})
        lineage[-1].hidden = sorted(p for p, hit in points.items() if coverage.hits[p] and not hit)
    return {bench: sorted(tree.values(), key=_order) for bench, tree in sorted(trees.items())}


def total_of(nodes: Sequence[Node]) -> dict[str, Score]:
    """A package with code is a root of its own, beside the top."""
    roots = [node.scores for node in nodes if len(node.path) == 1]
    return {m: sum((root.get(m, Score()) for root in roots), Score()) for r in roots for m in r}


def write_instances(trees: Trees, path: Path) -> None:
    rows = [
        {"dut": bench, "path": ".".join(node.path), "modules": node.modules}
        | {"scores": {metric: vars(score) for metric, score in sorted(node.scores.items())}}
        | {"hit_only_elsewhere": len(node.hidden)}
        for bench, nodes in trees.items()
        for node in nodes
    ]
    path.write_text(json.dumps({"version": 1, "instances": rows}) + "\n")


def _order(node: Node) -> list[str]:
    """`lane[2]` comes before `lane[10]`."""
    return [re.sub(r"\d+", lambda number: number[0].zfill(12), name) + name for name in node.path]
