"""Synthesis for ECP5: each block's size and clock, and the whole die. See docs/synthesis.md."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from .blocks import find_blocks, select
from .place import TARGET_MHZ, Placed, place

__all__ = ["TARGET_MHZ", "Placed", "place_blocks"]


def place_blocks(patterns: Sequence[str] = ("*",), jobs: int = 1) -> Iterator[Placed]:
    """Each matching block's figures. Only blocks whose sources changed are placed again."""
    with ThreadPoolExecutor(jobs) as pool:
        yield from pool.map(place, select(find_blocks(), patterns))
