"""Lowers each layer or kernel, once its tensors are known to fit the encodings."""

from quadring.errors import QuadringError
from quadring.lower.fold import can_fold
from quadring.lower.layers import lower_layer
from quadring.lower.norms import lower_norm
from quadring.lower.operation import Network, Operation, Stored
from quadring.lower.rewrites import rewrite_layers
from quadring.onnx_import.limits import MAX_CHANNELS, MAX_SIDE
from quadring.quantize.graph import IntegerGraph, Layer
from quadring.spec.machine import PACKED_PIXELS
from quadring.spec.uop import Queue


def lower(graph: IntegerGraph, *, pack_input: bool = False) -> Network:
    """`pack_input` asks for four pixels per input beat, where the input allows that."""
    graph = rewrite_layers(graph)
    stored = {layer.output: Stored(layer.output) for layer in graph.layers}
    folded = can_fold(graph)
    packed = pack_input and folded and graph.input.width % PACKED_PIXELS == 0
    stored[graph.input] = Stored(graph.input, folded, packed)
    for tensor in stored:
        if max(tensor.height, tensor.width) > MAX_SIDE or tensor.channels > MAX_CHANNELS:
            raise QuadringError(
                f"Tensor {tensor.name} is {tensor.channels}x{tensor.height}x{tensor.width}, and "
                f"the hardware takes {MAX_CHANNELS}x{MAX_SIDE}x{MAX_SIDE}. Use a smaller input."
            )
    operations: list[Operation] = []
    for layer in graph.layers:
        if isinstance(layer, Layer):
            operations.append((lower_norm if layer.normalizer else lower_layer)(layer, stored))
        else:
            operations += layer.lower(stored)
    tails = list(dict.fromkeys(each.layer.name for each in operations if each.queue is Queue.TAIL))
    if len(tails) > 1:
        raise QuadringError(
            f"The dies run one end-to-end tail, and the model has {len(tails)}: "
            f"{', '.join(tails)}. Choose one with --outputs."
        )
    outputs = tuple(stored[tensor] for tensor in graph.outputs)
    return Network(stored[graph.input], tuple(operations), outputs)
