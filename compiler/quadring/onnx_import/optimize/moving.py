"""Lets the readers of a map follow its channels to the maps that now hold them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from quadring.onnx_import.graph import (
    AnyOperation,
    FeatureMap,
    FloatGraph,
    FloatOperation,
    Parts,
)
from quadring.onnx_import.views import follow

Moves = Mapping[FeatureMap, Parts]  # for a map that is gone, where its channels are, in order


def with_moves(graph: FloatGraph, operations: Iterable[AnyOperation], moves: Moves) -> FloatGraph:
    """The graph with these operations, which may still name the maps that are gone."""
    results = tuple(replace(each, parts=follow(each.parts, moves)) for each in graph.results)
    earlier = {gone: follow(parts, moves) for gone, parts in graph.moved.items()}
    following = tuple(_following(each, moves) for each in operations)
    return FloatGraph(graph.input, following, results, earlier | dict(moves))


def _following(operation: AnyOperation, moves: Moves) -> AnyOperation:
    if all(part.map not in moves for part in operation.operands):
        return operation
    if not isinstance(operation, FloatOperation):
        inputs = (replace(each, parts=follow(each.parts, moves)) for each in operation.inputs)
        return replace(operation, inputs=tuple(inputs))
    return replace(
        operation,
        inputs=follow(operation.inputs, moves),
        other=follow(operation.other, moves),
        residual=follow(operation.residual, moves),
    )
