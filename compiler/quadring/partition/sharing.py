"""Cuts a pipeline inside layers, where whole subnets cannot even out the dies."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from quadring.lower import Operation
from quadring.lower.slices import can_slice
from quadring.partition.split import Split, on_die
from quadring.partition.subnet import Subnet

# The search for the least load stops within this share of it.
PRECISION = 0.001
# Groups divide the weights too, so they are preferred where one is this share of a die's work.
FINE_SHARE = 0.01


class _Unit(NamedTuple):
    """A call or one operation. Dies share it in `steps` equal parts, which are rows or groups."""

    subnet: Subnet
    operations: tuple[Operation, ...]
    cycles: int
    steps: int
    in_turns: bool

    def words(self, steps: int) -> float:
        """Dies that take turns each hold all the weights."""
        whole = sum(operation.constant_words for operation in self.operations)
        return whole if self.in_turns else whole * steps / self.steps


def _units(subnets: Sequence[Subnet], loads: Mapping[Operation, int], dies: int) -> Iterator[_Unit]:
    fine_enough = FINE_SHARE * sum(loads.values()) / dies
    for subnet in subnets:
        if subnet.is_call:
            cycles = sum(loads[operation] for operation in subnet.operations)
            yield _Unit(subnet, subnet.operations, cycles, 1, False)
            continue
        for operation in subnet.operations:
            cycles, rows = loads[operation], operation.output.height // operation.row_multiple
            groups = operation.output.groups if can_slice(operation) else 1
            in_turns = rows > groups and cycles / groups > fine_enough
            yield _Unit(subnet, (operation,), cycles, rows if in_turns else groups, in_turns)


def _fill(
    units: Sequence[_Unit], dies: int, most_cycles: float, most_words: int
) -> list[dict[int, int]] | None:
    """Each die in turn takes all that it can. Gives each unit's steps by die, if all are taken."""
    taken, die, cycles, words = [], 0, 0.0, 0.0
    for unit in units:
        steps, left = {}, unit.steps
        while True:
            count = left
            while count and (
                cycles + unit.cycles * count / unit.steps > most_cycles
                or words + unit.words(count) > most_words
            ):
                count -= 1
            if count:
                steps[die], left = count, left - count
                cycles, words = cycles + unit.cycles * count / unit.steps, words + unit.words(count)
            if not left:
                break
            die, cycles, words = die + 1, 0.0, 0.0
            if die == dies:
                return None
        taken.append(steps)
    return taken


def share_layers(
    subnets: Sequence[Subnet], loads: Mapping[Operation, int], dies: int, most_words: int
) -> tuple[list[Subnet], float] | None:
    """The subnets, placed so that the busiest die has least to do, and its cycles.

    None if the dies cannot hold the weights, with `most_words` each.
    """
    units = list(_units(subnets, loads, dies))
    high = sum(unit.cycles for unit in units) + 1.0
    low, best = high / dies, _fill(units, dies, high, most_words)
    if best is None:
        return None
    while high - low > PRECISION * high:
        middle = (low + high) / 2
        if taken := _fill(units, dies, middle, most_words):
            best, high = taken, middle
        else:
            low = middle

    def split(unit: _Unit, steps: dict[int, int]) -> Split:
        if len(steps) == 1:
            return on_die(*steps)
        shares = tuple(count / unit.steps for count in steps.values())
        return Split(tuple(steps), shares=shares, in_turns=unit.in_turns)

    runs = groupby(zip(units, best, strict=True), lambda each: (each[0].subnet, split(*each)))
    return [
        Subnet(tuple(op for unit, _ in run for op in unit.operations), subnet.region, placed)
        for (subnet, placed), run in runs
    ], high
