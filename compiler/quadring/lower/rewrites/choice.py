"""Replaces each layer by the chain of layers that takes the fewest cycles."""

import math
from dataclasses import replace

from quadring.errors import QuadringError
from quadring.lower.fold import can_fold
from quadring.lower.layers import lower_layer
from quadring.lower.operation import Stored
from quadring.lower.rewrites.helpers import Chain
from quadring.lower.rewrites.packing import packed_chains
from quadring.lower.rewrites.pools import Pools
from quadring.lower.rewrites.squares import square_chains
from quadring.lower.rewrites.transposed import in_whole_phases
from quadring.onnx_import.optimize.cost import LAYER_CYCLES, LEAST_SAVING
from quadring.quantize.graph import AnyLayer, IntegerGraph, Layer


def rewrite_layers(graph: IntegerGraph) -> IntegerGraph:
    pools = Pools()
    layers: list[AnyLayer] = []
    for index, layer in enumerate(graph.layers):
        if isinstance(layer, Layer) and layer.window.spacing > 1:
            layers += in_whole_phases(layer)
        elif isinstance(layer, Layer) and (
            chains := [
                *pools.chains(layer),
                *packed_chains(layer),
                *square_chains(layer, graph.input),
            ]
        ):
            others = replace(graph, layers=(*layers, *graph.layers[index + 1 :]))
            cycles = {chain: _cycles(others, chain) + LEAST_SAVING for chain in chains}
            cycles[(layer,)] = _cycles(others, (layer,))
            layers += min(cycles, key=cycles.__getitem__)
        else:
            layers.append(layer)
    return replace(graph, layers=tuple(layers))


def _cycles(others: IntegerGraph, chain: Chain) -> float:
    """With the input's other readers, since all of them decide whether it is folded."""
    image, layers = others.input, list(chain)
    if any(each.tensor is image for layer in chain for each in layer.operands):
        readers = (x for x in others.layers if any(each.tensor is image for each in x.operands))
        layers += [each for each in readers if isinstance(each, Layer)]
    tensors = [each.tensor for layer in layers for each in layer.operands]
    stored = {tensor: Stored(tensor) for tensor in (*tensors, *(each.output for each in layers))}
    stored[image] = Stored(image, can_fold(replace(others, layers=(*others.layers, *chain))))
    try:
        return sum(lower_layer(layer, stored).frame_cycles() + LAYER_CYCLES for layer in layers)
    except QuadringError:  # a window that the fields cannot hold
        return math.inf
