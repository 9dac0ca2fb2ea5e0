"""Anchor partitioning: one subnet around each operation that uses the array."""

from dataclasses import dataclass

from quadring.lower import Network, Operation, Stored
from quadring.spec.uop import VECTOR_OPCODES, Queue


@dataclass(frozen=True, eq=False)
class Subnet:
    """Operations that stay together on one die."""

    operations: tuple[Operation, ...]

    @property
    def cycles(self) -> int:
        """A frame's load on the compute engine."""
        return sum(op.frame_cycles() for op in self.operations if op.queue == Queue.COMPUTE)


def partition_by_anchors(network: Network) -> list[Subnet]:
    """A light operation joins the latest subnet that it reads, so the list stays in order.

    A kernel's operations form a subnet that nothing else joins.
    """
    members: list[list[Operation]] = []
    home: dict[Stored, int] = {}
    for operation in network.operations:
        latest = max((home[stored] for stored in operation.inputs if stored in home), default=None)
        is_light = operation.opcode in VECTOR_OPCODES
        if members and members[-1][0].layer is operation.layer:
            index = len(members) - 1
        elif is_light and latest is not None and not members[latest][0].is_kernel:
            index = latest
        else:
            index = len(members)
            members.append([])
        members[index].append(operation)
        home[operation.output] = index
    return [Subnet(tuple(operations)) for operations in members]
