"""How the layers of a subnet are divided between dies."""

from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

from quadring.lower import Operation
from quadring.lower.boxes import Box
from quadring.lower.slices import can_slice, slice_groups
from quadring.spec.uop import Queue


class Shard(NamedTuple):
    """One die's part of an operation. `operation` has only that part's groups."""

    operation: Operation
    die: int
    rows: range
    quota: int  # how many of those rows it computes, which is fewer if it takes turns at them

    @property
    def box(self) -> Box:
        return Box(self.rows, self.operation.groups_written)


@dataclass(frozen=True)
class Split:
    """The rows are cut into `strips`, and each strip goes to the next few of `dies`.

    Those dies divide the strip's output groups, evenly or by their `shares`. If they work
    `in_turns`, they divide its bands instead.
    """

    dies: tuple[int, ...]
    strips: int = 1
    shares: tuple[float, ...] = ()
    in_turns: bool = False

    @property
    def name(self) -> str:
        if len(self.dies) == 1:
            return "whole"
        if self.in_turns:
            return "bands"
        return {1: "groups", len(self.dies): "rows"}.get(self.strips, "rows and groups")

    def __str__(self) -> str:
        dies = ", ".join(map(str, self.dies))
        return f"by {self.name} on dies {dies}" if self.dies[1:] else f"on die {dies}"

    @property
    def home(self) -> int:
        """The die with the largest share."""
        return self.dies[self.shares.index(max(self.shares))] if self.shares else self.dies[0]

    def suits(self, operation: Operation) -> bool:
        if len(self.dies) == 1:
            return True
        cuts_rows = self.strips > 1 or self.in_turns
        cuts_groups = self.strips < len(self.dies) and not self.in_turns
        has_bands = operation.band_limits[0] < operation.output.height
        return (
            operation.queue == Queue.COMPUTE  # the tail's state is on one die
            and (has_bands or not cuts_rows)
            and (can_slice(operation) or not cuts_groups)
        )

    def shards(self, operation: Operation) -> tuple[Shard, ...]:
        """A die is left out if there are too few rows or groups for it to have any."""
        height, parts = operation.output.height, len(self.dies) // self.strips
        if self.in_turns:
            quotas = map(len, cut(height, self.shares, operation.row_multiple))
            turns = zip(self.dies, quotas, strict=True)
            return tuple(Shard(operation, die, range(height), n) for die, n in turns if n)
        slices = [
            slice_groups(operation, part) if part or parts == 1 else None
            for part in cut(len(operation.groups_written), self.shares or (1,) * parts)
        ]
        strips = cut(height, (1,) * self.strips, operation.row_multiple)
        places = ((rows, each) for rows in strips for each in slices)
        return tuple(
            Shard(each, die, rows, len(rows))
            for die, (rows, each) in zip(self.dies, places, strict=True)
            if rows and each
        )


def cut(count: int, shares: tuple[float, ...], multiple: int = 1) -> list[range]:
    totals = accumulate(shares, initial=0.0)
    ends = [multiple * int(count // multiple * total / sum(shares) + 0.5) for total in totals]
    return [range(start, stop) for start, stop in pairwise(ends)]


def on_die(die: int) -> Split:
    return Split((die,))


def even_splits(dies: int) -> list[Split]:
    """By rows first, and whole on the last die, which has the results' port, at the end.

    Die 0 takes the last strip. The rows that it passes on from the input then go through the
    buffer in which its own rows stay.
    """
    order = (*range(1, dies), 0)
    shared = [Split(order, strips) for strips in (4, 2, 1) if dies > 1 and strips <= dies]
    return [*shared, on_die(dies - 1)]
