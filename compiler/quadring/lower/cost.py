"""What the compute engine's pipelines cost, in cycles."""

from quadring.spec.compute import GROUP_PARAMETER_WORDS
from quadring.spec.machine import BLOCK_PIXELS, SRAM_READ_LATENCY, TABLE_SEGMENTS

# From a tile's first pixel to the next tile being ready, besides the reads themselves.
TILE_TURNAROUND = SRAM_READ_LATENCY + 6
LOOKUP_CYCLES = 14
GROUP_DRAIN_CYCLES = 12
# From a band's last read until its completion has woken a UOP that waits for it.
DRAIN_CYCLES = SRAM_READ_LATENCY + 35


def tile_pass_cycles(pixels: int, load_cycles: int) -> int:
    """For pixels to pass under one tile, which is loaded again for each block of them."""
    blocks, rest = divmod(pixels, BLOCK_PIXELS)
    return blocks * BLOCK_PIXELS + (max(rest, load_cycles + TILE_TURNAROUND) if rest else 0)


def group_output_cycles(words: int) -> int:
    return max(words + GROUP_DRAIN_CYCLES, GROUP_PARAMETER_WORDS + 2)


def plan_cycles(lookups: int) -> int:
    return lookups * LOOKUP_CYCLES + 6


def prefetch_cycles(table: bool) -> int:
    return (TABLE_SEGMENTS + 8 if table else 0) + GROUP_PARAMETER_WORDS + 8
