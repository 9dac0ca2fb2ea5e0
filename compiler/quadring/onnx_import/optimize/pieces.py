"""Runs channel-wise layers on the pieces of a Concat or a shuffle, in place of copying them.

Each piece gets a map of its own, so the layers that make those maps are cut too.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from quadring.onnx_import.graph import (
    AnyOperation,
    FeatureMap,
    FloatGraph,
    FloatOperation,
    Kind,
    Part,
    Parts,
)
from quadring.onnx_import.optimize.cost import LEAST_SAVING, estimate
from quadring.onnx_import.optimize.moving import with_moves
from quadring.onnx_import.optimize.ties import (
    Cuts,
    channel_wise,
    families,
    find_cuts,
    operands_of,
)
from quadring.onnx_import.views import joined, select_channels
from quadring.spec.machine import LANES

MOST_LAYERS = 512  # more would leave the dies short of descriptors


def cut_into_pieces(graph: FloatGraph, finish: Callable[[FloatGraph], FloatGraph]) -> FloatGraph:
    """Cuts each family for which that is cheaper, once `finish` has added copies and fused."""
    copying = {each.output for each in channel_wise(graph) if _needs_copy(each)}
    room = MOST_LAYERS - len(finish(graph).operations) if copying else 0
    for family in families(graph):
        if family.isdisjoint(copying):
            continue
        cuts = find_cuts([each for each in channel_wise(graph) if each.output in family])
        forms = [graph, _cut(graph, _without_aligned_runs(graph, cuts)), _cut(graph, cuts)]
        layers = {at: finish(_around(family, each)).operations for at, each in enumerate(forms)}
        fitting = (at for at in layers if len(layers[at]) - len(layers[0]) <= max(room, 0))
        best = min(fitting, key=lambda at: estimate(layers[at]) + (LEAST_SAVING if at else 0))
        graph, room = forms[best], room - len(layers[best]) + len(layers[0])
    return graph


def _needs_copy(layer: FloatOperation) -> bool:
    return any(len(parts) > 1 or parts[0].first % LANES for parts in operands_of(layer))


def _around(family: set[FeatureMap], graph: FloatGraph) -> FloatGraph:
    """Only the operations that make or read the family's maps, or their pieces."""
    maps = family | {part.map for each in family for part in graph.moved.get(each, ())}
    near = (
        each
        for each in graph.operations
        if each.output in maps or any(part.map in maps for part in each.operands)
    )
    return replace(graph, operations=tuple(near))


def _without_aligned_runs(graph: FloatGraph, cuts: Cuts) -> Cuts:
    """Leaves whole the maps that need no copy to be made, and whose pieces are read in place."""
    needed = dict(cuts)
    for maker in graph.operations:
        if isinstance(maker, FloatOperation) and maker.output in cuts:
            follows = _needs_copy(maker) or any(part.map in needed for part in maker.operands)
            aligned = all(
                piece[0] % LANES == 0 and np.all(np.diff(piece) == 1)
                for piece in cuts[maker.output]
            )
            if aligned and (maker.kind is Kind.CONV or not follows):
                del needed[maker.output]
    return needed


def _cut(graph: FloatGraph, cuts: Cuts) -> FloatGraph:
    operations: list[AnyOperation] = []
    moves = {}
    for operation in graph.operations:
        whole = operation.output
        pieces = cuts.get(whole, [])
        stays = pieces in ([], [[*range(whole.channels)]])
        if stays or not isinstance(operation, FloatOperation) or operation.norm:
            operations.append(operation)
            continue
        places: dict[int, Part] = {}
        for index, channels in enumerate(pieces):
            piece = replace(whole, name=f"{whole.name}:piece{index}", channels=len(channels))
            operations.append(_making(operation, channels, piece))
            places |= {at: Part(piece, place, 1) for place, at in enumerate(channels)}
        moves[whole] = joined(places[at] for at in range(whole.channels))
    return with_moves(graph, operations, moves).without_dead_operations()


def _making(operation: FloatOperation, channels: list[int], output: FeatureMap) -> FloatOperation:
    """The operation for only these of its output's channels."""

    def rows(array: np.ndarray | None) -> np.ndarray | None:
        return None if array is None else array[channels]

    def chosen(parts: Parts) -> Parts:
        return parts and select_channels(parts, channels)

    return replace(
        operation,
        output=output,
        inputs=operation.inputs if operation.kind is Kind.CONV else chosen(operation.inputs),
        other=chosen(operation.other),
        residual=chosen(operation.residual),
        weights=rows(operation.weights),
        weight_scale=rows(operation.weight_scale),
        bias=rows(operation.bias),
    )
