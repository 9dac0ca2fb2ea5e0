"""What the integer graph promises to the back end."""

from collections.abc import Iterator

import numpy as np

from quadring.errors import CompilerFault
from quadring.quantize.graph import BROADCAST, IntegerGraph, Kind, Layer, Segment, Tensor
from quadring.spec.machine import LANES, MAX_SEGMENTS, TABLE_SEGMENTS


def verify(graph: IntegerGraph) -> None:
    if fault := next(_faults(graph), None):
        raise CompilerFault(f"after quantisation, {fault}. Please report this.")


def _faults(graph: IntegerGraph) -> Iterator[str]:
    made, names = {graph.input.name: graph.input}, set()
    for layer in graph.layers:
        faults = [fault for each in layer.operands for fault in _segment_faults(each, made)]
        faults += _layer_faults(layer) if isinstance(layer, Layer) else layer.faults()
        if layer.name in names or layer.output.name in made:
            faults.append("its name or its output's is taken")
        yield from (f"in layer {layer.name} {fault}" for fault in faults)
        made[layer.output.name] = layer.output
        names.add(layer.name)
    read = {segment.tensor for layer in graph.layers for segment in layer.operands}
    for unread in {layer.output for layer in graph.layers} - read - set(graph.outputs):
        yield f"nothing reads {unread.name}"
    if graph.input in graph.outputs:
        yield "the input is an output"


def _segment_faults(segment: Segment, made: dict[str, Tensor]) -> Iterator[str]:
    tensor = segment.tensor
    if made.get(tensor.name) is not tensor:
        yield f"{tensor.name} is read before it is written"
    if not 0 <= segment.first < segment.first + segment.channels <= tensor.channels:
        yield f"channels are read that {tensor.name} does not have"
    if segment.upsample == BROADCAST and (tensor.height, tensor.width) != (1, 1):
        yield f"{tensor.name} is broadcast, and is more than one pixel"


def _layer_faults(layer: Layer) -> list[str]:
    output, inputs, table = layer.output, layer.inputs, layer.requantizer.table
    residuals = (layer.residual,) if layer.residual else ()
    dense = layer.kind is Kind.CONV
    rules = {
        "an operand has 16 bits": all(each.tensor.bits == 8 for each in layer.operands),
        "an operand has several zero points": all(
            np.ptp(each.tensor.zero_point) == 0
            for each in (residuals if layer.kind in (Kind.DEPTHWISE, Kind.NORM) else layer.operands)
        ),
        "an operand does not line up with the output's words": all(
            each.first % LANES == 0 and each.channels == output.channels
            for each in (residuals if dense else layer.operands)
        ),
        "the residual has another size": all(
            (each.tensor.height, each.tensor.width, each.upsample)
            == (output.height, output.width, 0)
            for each in residuals
        ),
        "the table is not 257 knots of 16 bits": table is None
        or (table.shape == (TABLE_SEGMENTS + 1,) and np.abs(table).max() <= 32767),
    }
    if dense:
        rings = {(each.tensor, each.upsample) for each in inputs}
        rules["too many tensors are read"] = len(rings) <= MAX_SEGMENTS
    elif layer.kind is Kind.PRODUCT:
        rules["the factors are wrong"] = len(inputs) == 2 and inputs[0].upsample != BROADCAST
    else:
        rules["there is not one input"] = len(inputs) == 1
    if layer.weights is not None:
        channels = sum(each.channels for each in inputs) if dense else 1
        shape = (output.channels, channels, *layer.window.kernel)
        worst_sum = 255 * np.abs(layer.weights.astype(np.int64)).sum(axis=(1, 2, 3))
        rules["the weights have the wrong shape"] = layer.weights.shape == shape
        rules["a sum can overflow"] = (np.abs(layer.requantizer.bias) + worst_sum).max() < 1 << 31
    return [fault for fault, holds in rules.items() if not holds]
