"""The order in which a die works through its part of a layer, when operands stream past it."""

from collections.abc import Set
from math import ceil
from typing import NamedTuple

from quadring.lower import Operation, Stored
from quadring.lower.boxes import Box
from quadring.lower.slices import can_slice, slice_groups
from quadring.partition.split import Shard, cut
from quadring.spec.machine import BLOCK_PIXELS

# Shares of the SRAM. Two chunks are there at once: one in use, and one on its way.
CHUNK_SHARE = 1 / 4
HELD_INPUT_SHARE = 1 / 3
# Weights up to this share stay in one piece rather than have their input fetched again.
WHOLE_WEIGHTS_SHARE = 1 / 2
# With fewer, the array would wait for much of the first fetch and the last spill.
LEAST_BANDS = 4


class Loop(NamedTuple):
    """For each chunk, which is some output groups with their constants, all the bands."""

    chunks: tuple[range, ...]
    band_rows: int | None  # the most rows of a band, if bands are fetched or spilled
    holds_input: bool  # the fetched input stays for all chunks, and is not fetched for each
    words: int  # of SRAM, for constants and for fetched and spilled bands
    words_before: int  # those of them that it needs before it starts
    words_after: int  # and those that it still holds when it ends

    @property
    def order(self) -> str:
        if len(self.chunks) == 1:
            return "bands"
        return "chunks" if self.holds_input else "chunks of bands"


def fetched_boxes(operation: Operation, rows: range, fetched: Set[Stored]) -> dict[Stored, Box]:
    """What a band reads of each of those tensors."""
    reads = operation.boxes_read(rows)
    return {
        stored: Box.around(box for source, box in reads if source is stored)
        for stored in operation.inputs
        if stored in fetched
    }


def _fetched_words(operation: Operation, rows: range, fetched: Set[Stored]) -> int:
    boxes = fetched_boxes(operation, rows, fetched)
    return sum(box.area * stored.row_words for stored, box in boxes.items())


def _chunks(whole: Operation, shard: Shard, most_words: float) -> tuple[range, ...]:
    groups, words = shard.operation.groups_written, shard.operation.constant_words
    if not can_slice(whole) or words <= most_words:
        return (groups,)
    count = ceil(len(groups) / max(1, int(len(groups) * most_words / words)))
    return tuple(groups[part.start : part.stop] for part in cut(len(groups), (1,) * count))


def plan_loop(
    whole: Operation,
    shard: Shard,
    fetched: Set[Stored],
    stages_output: bool,
    sram_words: int,
    band_words: int,
) -> Loop:
    """`stages_output` says that no die keeps the output, so it needs room for two bands only."""
    rows, step = shard.rows, whole.row_multiple
    holds_input = _fetched_words(shard.operation, rows, fetched) <= HELD_INPUT_SHARE * sram_words
    chunks = _chunks(whole, shard, CHUNK_SHARE * sram_words)
    if not holds_input and shard.operation.constant_words <= WHOLE_WEIGHTS_SHARE * sram_words:
        chunks = (shard.operation.groups_written,)
    is_chunked = len(chunks) > 1
    chunk = slice_groups(whole, max(chunks, key=len)) if is_chunked else shard.operation
    constants = chunk.constant_words

    def inputs(count: int) -> int:
        # From the middle, since the top of a tensor has no halo.
        first = rows.start + max(len(rows) - count, 0) // 2 // step * step
        return _fetched_words(chunk, range(first, min(first + count, rows.stop)), fetched)

    def outputs(count: int) -> int:
        return (
            stages_output
            * min(count, len(rows))
            * len(chunk.groups_written)
            * whole.output.row_words
        )

    band_rows, before, after = None, 0, 0
    if fetched or stages_output:
        most = len(rows)
        if not is_chunked:
            most = max(ceil(len(rows) / LEAST_BANDS), ceil(BLOCK_PIXELS / whole.output.width))
        heights = range(step, min(most, whole.band_limits[1]) + step, step)
        is_held = is_chunked and holds_input
        fitting = [
            count
            for count in heights
            if (0 if is_held else inputs(count) - inputs(step) // 2) + outputs(count) <= band_words
        ]
        band_rows = max(fitting[-1] if fitting else step, whole.band_limits[0])
        band_rows += -band_rows % step
        before, after = inputs(len(rows) if is_held else 2 * band_rows), outputs(2 * band_rows)
    words = (1 + is_chunked) * constants + before + after
    return Loop(chunks, band_rows, holds_input, words, constants + before, after)
