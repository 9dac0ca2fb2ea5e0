"""Shares a convolution's groups among dense layers, so that few of their weights are zeros."""

import math
from typing import NamedTuple

import numpy as np

from quadring.onnx_import.graph import Parts
from quadring.onnx_import.optimize.cost import LAYER_CYCLES, LEAST_SAVING, dense_cycles, words_read
from quadring.onnx_import.views import select_channels
from quadring.spec.machine import LANES, MAX_SEGMENTS, groups_of


class GroupSlice(NamedTuple):
    inputs: Parts
    outputs: slice
    groups: int


def slice_groups(inputs: Parts, weights: np.ndarray, pixels: int) -> list[GroupSlice]:
    """The cheapest slices, and no more than the next convolution can read without a copy."""
    reads = weights.shape[1]
    groups = sum(part.channels for part in inputs) // reads
    writes, taps = len(weights) // groups, math.prod(weights.shape[2:])
    if groups == 1:
        return [GroupSlice(inputs, slice(None), 1)]

    def slices(length: int) -> list[GroupSlice]:
        bounds = [(first, min(first + length, groups)) for first in range(0, groups, length)]
        return [
            GroupSlice(
                select_channels(inputs, range(first * reads, stop * reads)),
                slice(first * writes, stop * writes),
                stop - first,
            )
            for first, stop in bounds
        ]

    def cycles(sliced: list[GroupSlice]) -> int:
        tiles = sum(groups_of(each.groups * writes) * words_read(each.inputs) for each in sliced)
        more_layers = LEAST_SAVING + LAYER_CYCLES * (len(sliced) - 1) if len(sliced) > 1 else 0
        return dense_cycles(tiles * taps, pixels) + more_layers

    shortest = -(-groups // MAX_SEGMENTS)
    # Among any 16 lengths is one that fills whole words, and longer ones only add zeros.
    lengths = [groups, *range(shortest, min(groups, shortest + LANES))]
    return min(map(slices, lengths), key=cycles)
