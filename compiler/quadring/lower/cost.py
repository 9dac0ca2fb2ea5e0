"""What the compute engine's pipelines cost, in cycles."""

from collections import Counter
from functools import lru_cache
from itertools import product

from quadring.spec.compute import GROUP_PARAMETER_WORDS
from quadring.spec.depthwise import WindowTiling
from quadring.spec.machine import BLOCK_PIXELS, SRAM_READ_LATENCY, TABLE_SEGMENTS

# From a tile's first pixel until the tile after the next is ready, besides the reads themselves.
TILE_TURNAROUND = SRAM_READ_LATENCY + 6
LOOKUP_CYCLES = 14
GROUP_DRAIN_CYCLES = 12
# From a band's last read until its completion has woken a UOP that waits for it.
DRAIN_CYCLES = SRAM_READ_LATENCY + 35


def least_tile_cycles(load_cycles: int) -> int:
    """From one tile to the next, however few pixels pass. Two tiles are on their way at once."""
    return max(load_cycles + 1, (load_cycles + TILE_TURNAROUND) // 2)


def tile_pass_cycles(pixels: int, load_cycles: int) -> int:
    """For pixels to pass under one tile, which is loaded again for each block of them."""
    blocks, rest = divmod(pixels, BLOCK_PIXELS)
    return blocks * BLOCK_PIXELS + (max(rest, least_tile_cycles(load_cycles)) if rest else 0)


def _walked_words(
    tiling: WindowTiling, axis: int, outputs: int, block: int, pad: int
) -> Counter[int]:
    """The rows or columns that are read, for each block and run of taps along one axis."""
    stride, words = tiling.stride[axis], Counter[int]()
    for first, run in product(range(0, outputs, block), tiling.runs(axis)):
        windows = min(block, outputs - first)
        lead = min(len(run) - 1, max(first * stride + run[-1] - pad, 0) // run.step)
        words[lead + (windows - 1) * stride // run.step + 1] += 1
    return words


@lru_cache(maxsize=4096)
def window_cycles(tiling: WindowTiling, rows: int, pad: tuple[int, int]) -> int:
    """For one group of a `DEPTHWISE_WINDOW` band that starts with this much padding."""
    block, least = tiling.block(rows), least_tile_cycles(tiling.tile_words // 2)
    down = _walked_words(tiling, 0, rows, block[0], pad[0])
    across = _walked_words(tiling, 1, tiling.width, block[1], pad[1])
    return sum(
        down[height] * across[width] * max(height * max(width, 2), least)
        for height, width in product(down, across)
    )


def group_output_cycles(words: int) -> int:
    return max(words + GROUP_DRAIN_CYCLES, GROUP_PARAMETER_WORDS + 2)


def plan_cycles(lookups: int) -> int:
    return lookups * LOOKUP_CYCLES + 6


def prefetch_cycles(table: bool) -> int:
    return (TABLE_SEGMENTS + 8 if table else 0) + GROUP_PARAMETER_WORDS + 8
