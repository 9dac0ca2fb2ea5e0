"""What the compute engine's pipelines cost, in cycles."""

from collections import Counter
from functools import lru_cache
from itertools import product

from quadring.spec.compute import GROUP_PARAMETER_WORDS
from quadring.spec.depthwise import WindowTiling
from quadring.spec.machine import BLOCK_PIXELS, LANES, SRAM_READ_LATENCY, TABLE_SEGMENTS

# From a tile's first pixel until the tile after the next is ready, besides the reads themselves.
TILE_TURNAROUND = SRAM_READ_LATENCY + 6
LOOKUP_CYCLES = 14
GROUP_DRAIN_CYCLES = 12
# From a band's last read until its completion has woken a UOP that waits for it.
DRAIN_CYCLES = SRAM_READ_LATENCY + 35
# The sums that can wait for the output stage before the array stalls.
QUEUED_SUMS = 56
# The normaliser: from a pixel's vector until its sums can be read again, and then until its root.
TALLY_CYCLES = 7
ROOT_CYCLES = 11
SCALING_CYCLES = 5

Walk = tuple[int, tuple[int, ...]]


def least_tile_cycles(load_cycles: int) -> int:
    """From one tile to the next, however few pixels pass. Two tiles are on their way at once."""
    return max(load_cycles + 1, (load_cycles + TILE_TURNAROUND) // 2)


def tile_pass_cycles(pixels: int, load_cycles: int) -> float:
    """For pixels to pass under one tile, which is loaded again for each block of them."""
    blocks, rest = divmod(pixels, BLOCK_PIXELS)
    # A load that sets the pace also loses time where it meets the pixels at a bank: up to a cycle
    # for a whole tile.
    least = least_tile_cycles(load_cycles)
    least_with_conflicts = least + min(rest / least, 1) * load_cycles * 2 / LANES
    return blocks * BLOCK_PIXELS + (max(rest, least_with_conflicts) if rest else 0)


def _walks(tiling: WindowTiling, axis: int, outputs: int, block: int, pad: int) -> Counter[Walk]:
    """Along one axis, for each block: its windows, and the words that each run of taps reads."""
    stride, walks = tiling.stride[axis], Counter[Walk]()
    for first in range(0, outputs, block):
        windows, words = min(block, outputs - first), []
        for run in tiling.walked_runs(axis):
            lead = min(len(run) - 1, max(first * stride + run[-1] - pad, 0) // run.step)
            words.append(lead + (windows - 1) * stride // run.step + 1)
        walks[windows, tuple(words)] += 1
    return walks


@lru_cache(maxsize=4096)
def window_cycles(tiling: WindowTiling, rows: int, pad: tuple[int, int], wide: bool) -> int:
    """For one group of a `DEPTHWISE_WINDOW` band that starts with this much padding."""
    block, least = tiling.block(rows), least_tile_cycles(tiling.tile_words // 2)
    down = _walks(tiling, 0, rows, block[0], pad[0])
    across = _walks(tiling, 1, tiling.width, block[1], pad[1])
    total = 0
    for vertical, horizontal in product(down, across):
        tiles = [max(h * max(w, 2), least) for h, w in product(vertical[1], horizontal[1])]
        if wide and not tiling.nine_taps:
            # The last tile makes all of a block's sums, and each takes two cycles to write.
            tiles[-1] = max(tiles[-1], 2 * (vertical[0] * horizontal[0] - QUEUED_SUMS))
        total += down[vertical] * across[horizontal] * sum(tiles)
    return total


def group_output_cycles(words: int) -> int:
    return max(words + GROUP_DRAIN_CYCLES, GROUP_PARAMETER_WORDS + 2)


def measuring_cycles(pixels: int, groups: int) -> int:
    """From a band's first vector in the normaliser until its first result."""
    last_group = max(pixels, TALLY_CYCLES + ROOT_CYCLES)
    return (groups - 1) * max(pixels, TALLY_CYCLES) + last_group + SCALING_CYCLES


def plan_cycles(lookups: int) -> int:
    return lookups * LOOKUP_CYCLES + 6


def prefetch_cycles(table: bool) -> int:
    return (TABLE_SEGMENTS + 8 if table else 0) + GROUP_PARAMETER_WORDS + 8
