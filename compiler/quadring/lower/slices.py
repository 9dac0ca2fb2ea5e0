"""Some of a layer's output groups, as an operation of their own."""

from dataclasses import dataclass, replace
from typing import Any

from quadring.lower.layers import LayerOperation
from quadring.lower.operation import Addresses, Cycles, GroupView, Operation, Stored
from quadring.spec.machine import LANES
from quadring.spec.uop import Opcode


@dataclass(frozen=True, eq=False)
class GroupSlice(Operation):
    """It writes `part` of its output. `narrowed` is the same work as a layer of that part."""

    part: range
    narrowed: LayerOperation

    @property
    def groups_written(self) -> range:
        return self.part

    @property
    def macs(self) -> int:
        return self.layer.macs * self.narrowed.output.tensor.channels // self.output.tensor.channels

    @property
    def constants(self) -> tuple[bytes, ...]:
        return self.narrowed.constants

    @property
    def band_limits(self) -> tuple[int, int]:
        return self.narrowed.band_limits

    @property
    def row_multiple(self) -> int:
        return self.narrowed.row_multiple

    @property
    def views(self) -> dict[str, tuple[GroupView, ...]]:
        views = self.narrowed.views
        own = replace(views["destination"][0], stored=self.output, first_group=self.part.start)
        return views | {"destination": (own,)}

    def rows_read(self, rows: range) -> list[tuple[Stored, range]]:
        return self.narrowed.rows_read(rows)

    def fields(self, rows: range, addresses: Addresses) -> dict[str, Any]:
        return self.narrowed.fields(rows, addresses)

    def cycles(self, rows: int) -> Cycles:
        return self.narrowed.cycles(rows)


def can_slice(operation: Operation) -> bool:
    is_divisible = isinstance(operation, LayerOperation) and not operation.needs_all_groups
    return is_divisible and operation.output.groups > 1


def slice_groups(operation: Operation, part: range) -> Operation:
    """Only a convolution goes on reading all of its input. Its sums cannot leave the array."""
    if part == operation.groups_written:
        return operation
    assert isinstance(operation, LayerOperation)
    output, channels = operation.output, slice(part.start * LANES, part.stop * LANES)

    def own(words: bytes) -> bytes:
        per_group = len(words) // output.groups
        return words[part.start * per_group : part.stop * per_group]

    scale, zero_point = output.tensor.scale[channels], output.tensor.zero_point[channels]
    tensor = replace(output.tensor, channels=len(scale), scale=scale, zero_point=zero_point)
    mixes_groups = operation.opcode == Opcode.CONV
    narrowed = replace(
        operation,
        output=Stored(tensor),
        sources=tuple(view if mixes_groups else view.cut(part) for view in operation.sources),
        residual=operation.residual and operation.residual.cut(part),
        weights=own(operation.weights),
        parameters=own(operation.parameters),
    )
    return GroupSlice(operation.layer, operation.opcode, output, part, narrowed)
