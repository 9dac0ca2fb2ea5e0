"""Anchor partitioning: one subnet around each operation that uses the array."""

from collections.abc import Sequence

from quadring.lower import Operation, Stored
from quadring.partition.subnet import Subnet
from quadring.spec.uop import ARRAY_OPCODES


def _around_anchors(region: Subnet) -> list[Subnet]:
    """A light operation joins the latest subnet that it reads, so the list stays in order."""
    members: list[list[Operation]] = []
    home: dict[Stored, int] = {}
    for operation in region.operations:
        producers = [home[stored] for stored in operation.inputs if stored in home]
        if operation.opcode not in ARRAY_OPCODES and producers:
            index = max(producers)
        else:
            index = len(members)
            members.append([])
        members[index].append(operation)
        home[operation.output] = index
    return [Subnet(tuple(operations), region.region) for operations in members]


def partition_by_anchors(regions: Sequence[Subnet]) -> list[Subnet]:
    """Calls stay whole."""
    return [
        part for each in regions for part in ([each] if each.is_call else _around_anchors(each))
    ]
