"""Parts of a tensor: some rows of some groups."""

from collections.abc import Iterable
from typing import NamedTuple


def common(one: range, other: range) -> range:
    return range(max(one.start, other.start), min(one.stop, other.stop))


def hull(ranges: Iterable[range]) -> range:
    starts, stops = zip(*((each.start, each.stop) for each in ranges), strict=True)
    return range(min(starts), max(stops))


class Box(NamedTuple):
    rows: range
    groups: range

    @property
    def area(self) -> int:
        return len(self.rows) * len(self.groups)

    def within(self, other: "Box") -> "Box":
        return Box(common(self.rows, other.rows), common(self.groups, other.groups))

    def meets(self, other: "Box") -> bool:
        """A tensor without channels still has rows, which put its readers in order."""
        rows, groups = self.within(other)
        return bool(rows and (groups or not self.groups))

    @staticmethod
    def around(boxes: Iterable["Box"]) -> "Box":
        rows, groups = zip(*boxes, strict=True)
        return Box(hull(rows), hull(groups))
