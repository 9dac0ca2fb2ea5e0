"""Sets of small numbers, such as the runs that hit a point. Bit n of an integer stands for n."""

import re
from collections.abc import Iterable, Iterator


def index_set(indices: Iterable[int]) -> int:
    """Built as bytes, because setting a bit of a long integer copies all of it."""
    listed = list(indices)
    octets = bytearray(max(listed, default=0) // 8 + 1)
    for index in listed:
        octets[index // 8] |= 1 << index % 8
    return int.from_bytes(octets, "little")


def members(bits: int) -> Iterator[int]:
    for span in _spans(bits):
        yield from span


def as_ranges(bits: int) -> str:
    """Such as `0-19,40`, which is short because the runs of one bench are neighbours."""
    return ",".join(f"{s[0]}-{s[-1]}" if len(s) > 1 else str(s[0]) for s in _spans(bits))


def from_ranges(text: str, count: int) -> int:
    """Raises a `ValueError` unless every member is below `count`."""
    bits = 0
    for span in text.split(",") if text else ():
        first, _, last = span.partition("-")
        if not int(first) <= int(last or first) < count:
            raise ValueError(f"{span} is not among the first {count} numbers")
        bits |= (2 << int(last or first)) - (1 << int(first))
    return bits


def _spans(bits: int) -> Iterator[range]:
    lowest = max(0, (bits & -bits).bit_length() - 1)
    for ones in re.finditer("1+", f"{bits >> lowest:b}"[::-1]):
        yield range(lowest + ones.start(), lowest + ones.end())
