"""Refuses a model that is too large for the dies before its calibration, which takes long."""

import numpy as np

from quadring.backend.fit import LARGEST_DIE_BYTES, TooLargeError
from quadring.backend.planner import Planner
from quadring.errors import QuadringError
from quadring.lower import lower
from quadring.onnx_import import ImportedModel
from quadring.onnx_import.graph import FloatGraph, FloatOperation
from quadring.partition import LEVELS
from quadring.quantize import quantize_model
from quadring.quantize.graph import IntegerGraph
from quadring.spec.machine import MAX_DIES, WORD_BYTES, Machine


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
    if len(totals) and totals[-1] > largest:
        first = graph.operations[int(np.argmax(totals > available))]
        raise QuadringError(
            f"The model does not fit: its weights alone need {totals[-1]:,} bytes of SRAM, "
            f"{totals[-1] - available:,} more than the dies have, and no machine has over "
            f"{largest:,}. Cut the graph with --outputs well before {first.node}, where the "
            "weights fill the dies."
        )


def sized_graph(imported: ImportedModel) -> IntegerGraph:
    """Sizes and cycles do not depend on scales, so one frame of noise stands in for calibration."""
    noise = np.random.default_rng(0).random(imported.input_shape, np.float32)
    return quantize_model(
        imported, calibration=[noise], method="minmax", layer_errors=False, output_errors=False
    ).graph


def rehearse(imported: ImportedModel, machine: Machine, level: int) -> None:
    """Plans a model that comes near the SRAM's size, on noise."""
    graph = imported.graph
    maps = [graph.input, *(each.output for each in graph.operations)]
    sizes = [each.channels * each.height * each.width for each in maps]
    activations = max(sizes) if level == LEVELS[-1] else sum(sizes)
    if level not in LEVELS or 2 * (sum(_weights(graph)) + activations) < _sram_bytes(machine):
        return
    try:
        planner = Planner(lower(sized_graph(imported)), machine)
    except QuadringError:
        return  # Noise may upset a model that real inputs do not.
    if not (planner.first_fit(level) or planner.plan(level)):
        raise TooLargeError(planner, level)
