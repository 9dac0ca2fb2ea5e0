"""Cycle estimates for the compute engine. A wrong one costs time, never a result."""

from quadring.lower.operation import Operation
from quadring.spec.compute import GROUP_PARAMETER_WORDS
from quadring.spec.machine import BLOCK_PIXELS, TABLE_SEGMENTS
from quadring.spec.uop import TILE_WORDS, VECTOR_OPCODES, Opcode

# From a tile's first pixel to the next tile being ready, besides the reads themselves.
TILE_TURNAROUND = 9
LOOKUP_CYCLES = 14
GROUP_DRAIN_CYCLES = 11
# From a band's last read until its completion has woken a UOP that waits for it.
DRAIN_CYCLES = 36


def feed_cycles(operation: Operation, rows: int) -> int:
    """Cycles for which a band holds the window reader."""
    output = operation.output
    pixels = rows * output.width
    if operation.opcode in VECTOR_OPCODES:
        return output.groups * operation.taps * pixels
    shortest_tile = TILE_WORDS[operation.opcode] // 2 + TILE_TURNAROUND
    if operation.opcode == Opcode.DEPTHWISE_WINDOW:
        down, across = operation.window.stride
        padded = ((rows - 1) * down + 3) * ((output.width - 1) * across + 3)
        return output.groups * max(padded, shortest_tile)
    blocks, rest = divmod(pixels, BLOCK_PIXELS)
    pass_cycles = blocks * BLOCK_PIXELS + (max(rest, shortest_tile) if rest else 0)
    return output.groups * operation.taps * pass_cycles


def output_cycles(operation: Operation, rows: int) -> int:
    """Cycles for which a band holds the output stage, if its sums are all there."""
    group = max(rows * operation.output.row_words + GROUP_DRAIN_CYCLES, GROUP_PARAMETER_WORDS + 2)
    return operation.output.groups * group


def plan_cycles(operation: Operation) -> int:
    """Cycles from a UOP reaching the head of its queue until it could issue."""
    lookups = 1 + bool(operation.residual) + sum(1 + bool(v.upsample) for v in operation.sources)
    return lookups * LOOKUP_CYCLES + 6


def prefetch_cycles(operation: Operation) -> int:
    """Cycles to load the table and the first group's parameters."""
    return (TABLE_SEGMENTS + 8 if operation.table else 0) + GROUP_PARAMETER_WORDS + 8


def frame_cycles(operation: Operation) -> int:
    """Cycles for a whole frame in one band."""
    rows = operation.output.height
    return max(feed_cycles(operation, rows), output_cycles(operation, rows)) + DRAIN_CYCLES
