"""Merges narrow convolutions of one input, such as a detector's heads, to fill the columns."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from quadring.onnx_import.graph import (
    AnyOperation,
    FeatureMap,
    FloatGraph,
    FloatOperation,
    Kind,
    Part,
)
from quadring.onnx_import.optimize.cost import LEAST_SAVING, estimate
from quadring.onnx_import.optimize.moving import with_moves
from quadring.spec.machine import LANES

# A result's channels share the scale of its 16 bits, so their weights must be of a size.
MOST_GAIN_RATIO = 16.0

_Readers = dict[FeatureMap, list[AnyOperation]]


def merge_siblings(graph: FloatGraph) -> FloatGraph:
    """Siblings merge if they are results, or if a depthwise layer makes a result from each.

    Those depthwise layers merge in turn. Other readers would need one zero point for all siblings,
    which costs accuracy.
    """
    for outputs in _sibling_maps(graph):
        candidate = _merged(graph, outputs)
        if estimate(candidate.operations) + LEAST_SAVING < estimate(graph.operations):
            graph = candidate
    return graph


def _sibling_maps(graph: FloatGraph) -> Iterator[list[FeatureMap]]:
    readers = _readers(graph)
    by_input = defaultdict(list)
    for layer in _layers(graph):
        made = layer.output
        narrow = layer.kind is Kind.CONV and made.channels < LANES and _is_plain(layer)
        if narrow and (not readers[made] or _feeds_only_a_head(made, graph, readers)):
            by_input[layer.inputs, not readers[made]].append(layer)
    for (_, are_results), layers in by_input.items():
        words = _words(layers, MOST_GAIN_RATIO if are_results else np.inf)
        yield from ([layer.output for layer in word] for word in words if len(word) > 1)


def _layers(graph: FloatGraph) -> list[FloatOperation]:
    return [each for each in graph.operations if isinstance(each, FloatOperation)]


def _readers(graph: FloatGraph) -> _Readers:
    readers = defaultdict(list)
    for operation in graph.operations:
        for part in operation.operands:
            readers[part.map].append(operation)
    return readers


def _is_plain(layer: FloatOperation) -> bool:
    return not (layer.residual or layer.selects or layer.output.grid) and layer.weight_scale is None


def _feeds_only_a_head(source: FeatureMap, graph: FloatGraph, readers: _Readers) -> bool:
    """A head is a depthwise layer that only the host reads."""
    layer, *others = readers[source]
    if others or source in graph.outputs or not isinstance(layer, FloatOperation):
        return False
    by_channel = layer.weights is not None and layer.weights.shape[:2] == (source.channels, 1)
    if not (by_channel and layer.inputs == (Part.whole(source),) and _is_plain(layer)):
        return False
    in_idle_lanes = layer.activation(np.zeros(1))[0]  # which must not widen the result's range
    return not readers[layer.output] and bool(abs(in_idle_lanes) <= 1)


def _words(layers: Sequence[FloatOperation], most_ratio: float) -> list[list[FloatOperation]]:
    """Groups that one layer of one word can stand for."""

    def suit(group: Sequence[FloatOperation]) -> bool:
        first, last = group[0], group[-1]
        gains = [_gain(each) for each in group]
        return (
            (first.window, first.output.size) == (last.window, last.output.size)
            and first.activation.is_same_as(last.activation)
            and sum(each.output.channels for each in group) <= LANES
            and max(gains) / most_ratio <= min(gains)
        )

    words: list[list[FloatOperation]] = []
    for layer in layers:
        if word := next((each for each in words if suit([*each, layer])), None):
            word.append(layer)
        else:
            words.append([layer])
    return words


def _gain(layer: FloatOperation) -> float:
    assert layer.weights is not None
    return float(np.linalg.norm(layer.weights.reshape(len(layer.weights), -1), axis=1).max())


def _merged(graph: FloatGraph, outputs: Sequence[FeatureMap]) -> FloatGraph:
    siblings = [each for each in _layers(graph) if each.output in outputs]
    firsts = accumulate((each.output.channels for each in siblings), initial=0)
    graph, merged = _with_one_layer(graph, dict(zip(siblings, firsts, strict=False)))
    heads = [each for each in _readers(graph)[merged] if isinstance(each, FloatOperation)]
    for word in _words(heads, MOST_GAIN_RATIO):
        graph, _ = _with_one_layer(graph, {each: each.inputs[0].first for each in word}, merged)
    return graph


def _with_one_layer(
    graph: FloatGraph, firsts: dict[FloatOperation, int], source: FeatureMap | None = None
) -> tuple[FloatGraph, FeatureMap]:
    """Each layer's channels start at that lane. With a `source`, the layer is depthwise."""
    eldest = next(iter(firsts))
    assert eldest.weights is not None
    channels = max(first + each.output.channels for each, first in firsts.items())
    output = replace(eldest.output, name=f"{eldest.output.name}:merged", channels=channels)
    moves = {each.output: (Part(output, at, each.output.channels),) for each, at in firsts.items()}
    weights, bias = np.zeros((channels, *eldest.weights.shape[1:])), np.zeros(channels)
    for each in firsts:
        span = moves[each.output][0].span
        weights[span], bias[span] = each.weights, each.bias
    layer = replace(
        eldest,
        kind=Kind.DEPTHWISE if source else Kind.CONV,
        inputs=(Part(source, 0, channels),) if source else eldest.inputs,
        output=output,
        weights=weights,
        bias=bias,
        absorbed=tuple(node for each in firsts for node in each.nodes)[1:],
        density=sum(each.density * each.output.channels for each in firsts) / channels,
    )
    kept = (each for each in graph.operations if each is eldest or each not in firsts)
    return with_moves(graph, (layer if each is eldest else each for each in kept), moves), output
