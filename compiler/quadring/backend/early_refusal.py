"""Refuses a model that is too large for the dies before its calibration, which takes long."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from quadring.backend.choice import planner_for
from quadring.backend.fit import LARGEST_DIE_BYTES, TooLargeError
from quadring.errors import QuadringError
from quadring.onnx_import import ImportedModel, import_model
from quadring.onnx_import.graph import FloatGraph, FloatOperation
from quadring.onnx_import.source import Shape
from quadring.partition import LEVELS
from quadring.quantize import quantize_model
from quadring.quantize.graph import IntegerGraph
from quadring.quantize.images import channel_axis
from quadring.spec.machine import MAX_DIES, WORD_BYTES, Machine

_MOST_HALVINGS = 4


def _sram_bytes(machine: Machine) -> int:
    return machine.dies * machine.sram_words * WORD_BYTES


def _weights(graph: FloatGraph) -> list[int]:
    arrays = [
        each.weights if isinstance(each, FloatOperation) else None for each in graph.operations
    ]
    return [0 if each is None else each.size for each in arrays]


def check_weights(graph: FloatGraph, machine: Machine) -> None:
    """Refuses, without quantising them, weights that not even the largest machine has room for."""
    totals, available = np.cumsum(_weights(graph)), _sram_bytes(machine)
    largest = MAX_DIES * LARGEST_DIE_BYTES
    if len(totals) and totals[-1] > largest and not machine.external_memory:
        first = graph.operations[int(np.argmax(totals > available))]
        remedy = "Stream them with --external-memory"
        if totals[0] <= available // machine.dies:
            remedy += f", or cut the graph with --outputs well before {first.node}"
        raise QuadringError(
            f"The model does not fit: its weights alone need {totals[-1]:,} bytes of SRAM, "
            f"{totals[-1] - available:,} more than the dies have, and no machine has over "
            f"{largest:,}. {remedy}."
        )


def sized_graph(imported: ImportedModel) -> IntegerGraph:
    """Sizes and cycles do not depend on scales, so one frame of noise stands in for calibration."""
    noise = np.random.default_rng(0).random(imported.input_shape, np.float32)
    return quantize_model(
        imported, calibration=[noise], method="minmax", layer_errors=False, output_errors=False
    ).graph


def rehearse(imported: ImportedModel, machine: Machine, level: int, goal: str) -> None:
    """Plans a model that comes near the SRAM's size, on noise."""
    graph = imported.graph
    maps = [graph.input, *(each.output for each in graph.operations)]
    sizes = [each.channels * each.height * each.width for each in maps]
    activations = max(sizes) if level == LEVELS[-1] else sum(sizes)
    if level not in LEVELS or 2 * (sum(_weights(graph)) + activations) < _sram_bytes(machine):
        return
    try:
        planner = planner_for(sized_graph(imported), machine, goal, level)
    except QuadringError:
        return  # Noise may upset a model that real inputs do not.
    if not (planner.first_fit(level) or planner.plan(level)):
        raise TooLargeError(planner, level)


@contextmanager
def offering_smaller_input(imported: ImportedModel) -> Iterator[None]:
    """Adds to a `TooLargeError` a picture size that the model allows, and that fits."""
    try:
        yield
    except TooLargeError as error:
        if error.weights_fit:
            error.smaller_input = _fitting_input(imported, error)
        raise


def _fitting_input(imported: ImportedModel, error: TooLargeError) -> Shape | None:
    shape = imported.input_shape
    if len(shape) != 4:
        return None
    sides = (1, 2) if channel_axis(shape) == 3 else (2, 3)
    for _ in range(_MOST_HALVINGS):
        shape = tuple(_halved(size) if at in sides else size for at, size in enumerate(shape))
        try:
            smaller = import_model(imported.path, input_shape=shape, outputs=imported.output_names)
            if planner_for(sized_graph(smaller), error.machine, error.goal, error.level).first_fit(
                error.level
            ):
                return shape
        except QuadringError:
            return None
    return None


def _halved(side: int) -> int:
    """A multiple of 32 if it can be, since the levels of a pyramid must meet again."""
    return side // 64 * 32 or max(1, side // 2)
