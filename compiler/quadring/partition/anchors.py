"""Anchor partitioning: one subnet around each operation that uses the array."""

from dataclasses import dataclass

from quadring.lower import Network, Operation, Stored
from quadring.spec.uop import VECTOR_OPCODES


@dataclass(frozen=True, eq=False)
class Subnet:
    """Operations that stay together on one die."""

    operations: tuple[Operation, ...]


def partition_by_anchors(network: Network) -> list[Subnet]:
    """A light operation joins the latest subnet that it reads, so the list stays in order."""
    members: list[list[Operation]] = []
    home: dict[Stored, int] = {}
    for operation in network.operations:
        producers = [home[stored] for stored in operation.inputs if stored in home]
        if operation.opcode in VECTOR_OPCODES and producers:
            index = max(producers)
        else:
            index = len(members)
            members.append([])
        members[index].append(operation)
        home[operation.output] = index
    return [Subnet(tuple(operations)) for operations in members]
