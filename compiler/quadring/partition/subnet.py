"""Subnets, and the tensors that pass between them."""

from collections.abc import Sequence
from dataclasses import dataclass

from quadring.lower import Operation, Stored
from quadring.partition.split import Split, on_die
from quadring.spec.uop import Queue

_UNPLACED = on_die(0)


@dataclass(frozen=True, eq=False)
class Subnet:
    """A run of operations with one split, between which nothing crosses a link.

    Lists of subnets are in an order that computes.
    """

    operations: tuple[Operation, ...]
    region: int = 0  # which stretch between two calls it lies in, or which call it is
    split: Split = _UNPLACED

    @property
    def is_call(self) -> bool:
        return self.operations[0].is_kernel

    @property
    def cycles(self) -> int:
        """A frame's load on the compute engine."""
        return sum(op.frame_cycles() for op in self.operations if op.queue == Queue.COMPUTE)

    @property
    def constant_words(self) -> int:
        return sum(operation.constant_words for operation in self.operations)

    @property
    def inputs(self) -> list[Stored]:
        made = {operation.output for operation in self.operations}
        read = (stored for operation in self.operations for stored in operation.inputs)
        return [stored for stored in dict.fromkeys(read) if stored not in made]


def crossings(subnets: Sequence[Subnet]) -> list[tuple[Stored, int, int]]:
    """Each tensor that one subnet makes and another reads, with the indices of the two."""
    maker = {op.output: index for index, subnet in enumerate(subnets) for op in subnet.operations}
    return [
        (stored, maker[stored], index)
        for index, subnet in enumerate(subnets)
        for stored in subnet.inputs
        if stored in maker
    ]


def describe(subnets: Sequence[Subnet], is_placed: bool = False) -> str:
    lines = []
    edges = crossings(subnets)
    for index, subnet in enumerate(subnets):
        place = f" {subnet.split}" if is_placed else ""
        kind = "call, " if subnet.is_call else ""
        lines.append(f"subnet {index}{place}: {kind}{subnet.cycles} cycles")
        for stored, source, _ in (edge for edge in edges if edge[2] == index):
            bypass = any(each.is_call for each in subnets[source + 1 : index])
            how = ", past a call" if bypass else ""
            lines.append(f"  reads {stored.name} of subnet {source}{how}")
        lines += [f"  {op.opcode.name} {op.name}" for op in subnet.operations]
    return "\n".join(lines) + "\n"
