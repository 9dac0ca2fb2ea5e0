"""Rough cycles, to choose between forms of the float graph. `lower` has the exact ones."""

import math
from collections.abc import Iterable

from quadring.onnx_import.graph import AnyOperation, FloatOperation, Kind, Parts
from quadring.spec.machine import LANES, groups_of

LAYER_CYCLES = 256  # what the bands of one more layer cost to start and to drain
LEAST_SAVING = 1024  # a form that saves less is as likely to lose it again in the schedule
TILE_LOAD_CYCLES = 12  # a tile takes this long, however few pixels pass under it
DEPTHWISE_TAPS_A_CYCLE = 8


def words_read(parts: Parts) -> int:
    """For each pixel and tap. A channel that is read twice needs its word twice."""
    passes: list[tuple[set[object], set[object]]] = []
    for part in parts:
        channels = {(part.map, part.upsample, at) for at in range(part.first, part.span.stop)}
        if not (free := next((each for each in passes if each[0].isdisjoint(channels)), None)):
            passes.append(free := (set(), set()))
        free[0].update(channels)
        free[1].update((ring, shift, at // LANES) for ring, shift, at in channels)
    return sum(len(words) for _, words in passes)


def dense_cycles(tiles: int, pixels: int) -> int:
    return tiles * max(pixels, TILE_LOAD_CYCLES)


def estimate(operations: Iterable[AnyOperation]) -> int:
    """Kernels are left out, since no pass changes them."""
    layers = (each for each in operations if isinstance(each, FloatOperation))
    return sum(LAYER_CYCLES + _cycles(each) for each in layers)


def _cycles(operation: FloatOperation) -> int:
    groups, pixels = groups_of(operation.output.channels), math.prod(operation.output.size)
    taps = math.prod(operation.window.kernel)
    if operation.kind is Kind.CONV:
        return dense_cycles(groups * words_read(operation.inputs) * taps, pixels)
    if operation.kind is Kind.DEPTHWISE:
        passes = math.prod(operation.window.stride) * max(1, taps // DEPTHWISE_TAPS_A_CYCLE)
        return dense_cycles(groups * min(taps, passes), pixels)
    return groups * pixels * taps
