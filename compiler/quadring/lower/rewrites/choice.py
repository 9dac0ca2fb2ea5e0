"""Replaces each layer by the chain of layers that takes the fewest cycles."""

import math
from dataclasses import replace

from quadring.errors import QuadringError
from quadring.lower.layers import lower_layer
from quadring.lower.operation import Stored
from quadring.lower.rewrites.helpers import Chain
from quadring.lower.rewrites.pools import Pools
from quadring.quantize.graph import AnyLayer, IntegerGraph, Layer

LAYER_CYCLES = 256  # roughly what the bands of one more layer cost to start and to drain


def rewrite_layers(graph: IntegerGraph) -> IntegerGraph:
    pools = Pools()
    layers: list[AnyLayer] = []
    for layer in graph.layers:
        if isinstance(layer, Layer) and (chains := list(pools.chains(layer))):
            layers += min([(layer,), *chains], key=_cycles)
        else:
            layers.append(layer)
    return replace(graph, layers=tuple(layers))


def _cycles(chain: Chain) -> float:
    tensors = [each.tensor for layer in chain for each in layer.operands]
    stored = {tensor: Stored(tensor) for tensor in (*tensors, chain[-1].output)}
    try:
        return sum(lower_layer(layer, stored).frame_cycles() + LAYER_CYCLES for layer in chain)
    except QuadringError:  # a window that the fields cannot hold
        return math.inf
