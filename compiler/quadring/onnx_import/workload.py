"""How a model's work is shared between the dies and the host, and why."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from quadring.onnx_import.boundary import Obstacle, Placement
from quadring.onnx_import.macs import HOST_SHARE_OF_MACS, total
from quadring.onnx_import.source import Node

_MOST_WARNINGS = 5


@dataclass(frozen=True)
class HostGroup:
    """Nodes of one operator that the dies cannot run for one reason, and those that they keep."""

    op: str
    reason: str
    nodes: list[str]
    kept_with_them: dict[str, int]  # how many of each operator
    macs: int | None  # of all these; None if they cannot be counted


@dataclass(frozen=True)
class Workload:
    """A count is None if it depends on a branch, a loop or an unknown shape."""

    macs: int | None
    macs_on_dies: int
    host_summary: list[HostGroup]
    warnings: tuple[str, ...]


def share_out(macs: Mapping[Node, int | None], placement: Placement) -> Workload:
    host = placement.before | placement.after
    kinds: dict[tuple[str, str], dict[Node, Obstacle]] = defaultdict(dict)
    for node, obstacle in host.items():
        kinds[obstacle.node.proto.op_type, obstacle.reason][node] = obstacle
    groups, warnings = [], []
    known = sum(filter(None, macs.values()))
    for (op, reason), members in kinds.items():
        causes = {each.node: each for each in members.values()}
        others = Counter(node.proto.op_type for node in members if node not in causes)
        count = total(macs.get(node, 0) for node in members)
        names = list(dict.fromkeys(node.name for node in causes))
        groups.append(HostGroup(op, reason, names, dict(others.most_common()), count))
        # Layers and kernels are what users least expect to find on the host.
        surprises = any(node in macs or each.in_kernel for node, each in causes.items())
        if surprises or count is None or count > HOST_SHARE_OF_MACS * known:
            warnings.append((known if count is None else count, _warning(groups[-1], known)))
    on_dies = sum(count or 0 for node, count in macs.items() if node not in host)
    heaviest = [text for _, text in sorted(warnings, key=lambda each: -each[0])[:_MOST_WARNINGS]]
    return Workload(total(macs.values()), on_dies, groups, tuple(heaviest))


def _warning(group: HostGroup, macs: int) -> str:
    first, *others = group.nodes
    alike = f", like {len(others)} more" if others else ""
    text = f"node {first} ({group.op}) runs on the host{alike}: {group.reason}."
    if group.macs is None:
        return f"{text} That leaves work there whose MACs cannot be counted."
    if group.macs:
        return f"{text} That leaves {group.macs / macs:.1%} of the model's MACs there."
    return text
