"""Merges narrow convolutions of one input, such as a detector's heads, to fill the columns.

Every channel keeps its weights, its parameters and its coding, so no result changes.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np

from quadring.onnx_import.optimize.cost import LEAST_SAVING, dense_cycles
from quadring.quantize.graph import AnyLayer, IntegerGraph, Kind, Layer, Segment, Tensor
from quadring.spec.compute import CHANNEL_PARAMETERS, LAYER_PARAMETERS
from quadring.spec.machine import LANES, groups_of

Moves = dict[Tensor, Segment]  # where an output's channels have gone
_Lanes = Mapping[Layer, int]  # the first channel of each layer, in the one that stands for them


def merge_siblings(graph: IntegerGraph) -> tuple[IntegerGraph, Moves]:
    """Siblings merge if each makes an output, or is read only by a depthwise layer that does.

    No other reader takes a zero point for each channel. Those depthwise layers merge in turn.
    """
    readers = defaultdict(list)
    for layer in graph.layers:
        for segment in layer.operands:
            readers[segment.tensor].append(layer)

    def is_plain(layer: AnyLayer) -> bool:
        linear = Kind.CONV, Kind.DEPTHWISE
        return isinstance(layer, Layer) and layer.kind in linear and not layer.residual

    heads = {
        source: reader
        for source, (reader, *others) in readers.items()
        if is_plain(reader) and not (others or source in graph.outputs or reader.output in readers)
        if isinstance(reader, Layer) and _is_depthwise(reader, source)
    }
    by_input = defaultdict(list)
    for layer in graph.layers:
        suits = is_plain(layer) and (layer.output in heads or layer.output not in readers)
        if suits and isinstance(layer, Layer) and layer.kind is Kind.CONV:
            by_input[layer.inputs, layer.output in heads].append(layer)

    replacements: dict[AnyLayer, Layer] = {}
    moves: Moves = {}

    def merge(lanes: _Lanes, source: Tensor | None = None) -> Tensor:
        merged = _merged(lanes, source)
        for each, first in lanes.items():
            replacements[each] = merged
            moves[each.output] = Segment(merged.output, first, each.output.channels)
        return merged.output

    for word in (word for each in by_input.values() for word in _words(each)):
        if (len(word) - 1) * _cycles(word[0]) > LEAST_SAVING:
            firsts = accumulate((each.output.channels for each in word), initial=0)
            source = merge(dict(zip(word, firsts, strict=False)))
            own = {heads[x.output]: moves[x.output].first for x in word if x.output in heads}
            for alike in _words(own):
                merge({each: own[each] for each in alike}, source)
    layers = dict.fromkeys(replacements.get(each, each) for each in graph.layers)
    outputs = dict.fromkeys(moves[each].tensor if each in moves else each for each in graph.outputs)
    return IntegerGraph(graph.input, tuple(layers), tuple(outputs)), moves


def _is_depthwise(layer: Layer, source: Tensor) -> bool:
    by_channel = layer.weights is not None and layer.weights.shape[:2] == (source.channels, 1)
    return by_channel and layer.inputs == (Segment.whole(source),)


def _cycles(layer: Layer) -> int:
    assert layer.weights is not None
    _, channels, height, width = layer.weights.shape
    pixels = layer.output.height * layer.output.width
    return dense_cycles(groups_of(channels) * height * width, pixels)


def _shared(layer: Layer) -> tuple[object, ...]:
    """What one layer has only once, for all its channels."""
    stage, output = layer.requantizer, layer.output
    table = None if stage.table is None else stage.table.tobytes()
    parameters = (getattr(stage, field.name) for field in LAYER_PARAMETERS.fields)
    return layer.window, output.height, output.width, output.bits, table, *parameters


def _words(layers: Iterable[Layer]) -> list[list[Layer]]:
    """Groups that one layer of one word can stand for."""
    words: list[list[Layer]] = []
    for layer in layers:
        for word in words:
            fits = sum(each.output.channels for each in (*word, layer)) <= LANES
            if fits and _shared(word[0]) == _shared(layer):
                word.append(layer)
                break
        else:
            words.append([layer])
    return words


def _merged(lanes: _Lanes, source: Tensor | None) -> Layer:
    """With a `source`, it is a depthwise layer of that. Lanes between the layers' are idle."""
    eldest = next(iter(lanes))
    channels = max(first + each.output.channels for each, first in lanes.items())

    def joined(arrays: Sequence[np.ndarray], idle: int = 0) -> np.ndarray:
        whole = np.full((channels, *arrays[0].shape[1:]), idle, arrays[0].dtype)
        for array, first in zip(arrays, lanes.values(), strict=True):
            whole[first : first + len(array)] = array
        return whole

    output = replace(
        eldest.output,
        name=f"{eldest.output.name}:merged",
        channels=channels,
        scale=joined([each.output.scale for each in lanes], idle=1),
        zero_point=joined([each.output.zero_point for each in lanes]),
    )
    parameters: dict[str, Any] = {
        field.name: joined([getattr(each.requantizer, field.name) for each in lanes])
        for field in CHANNEL_PARAMETERS.fields
    }
    return replace(
        eldest,
        kind=Kind.DEPTHWISE if source else Kind.CONV,
        inputs=(Segment(source, 0, channels),) if source else eldest.inputs,
        output=output,
        requantizer=replace(eldest.requantizer, **parameters),
        weights=joined([each.weights for each in lanes if each.weights is not None]),
        nodes=tuple(sorted(node for each in lanes for node in each.nodes)),
        density=sum(each.density * each.output.channels for each in lanes) / channels,
    )
