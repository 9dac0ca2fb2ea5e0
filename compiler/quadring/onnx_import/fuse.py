"""Moves channel scalings, activations, Adds and rounding points into the layer before them."""

from dataclasses import replace

from quadring.onnx_import.curve import IDENTITY
from quadring.onnx_import.graph import (
    AnyOperation,
    FeatureMap,
    FloatGraph,
    FloatOperation,
    Kind,
    Part,
)


def fuse_pointwise(graph: FloatGraph) -> FloatGraph:
    """Removes only maps that have one reader and that the model does not itself round."""
    readers = graph.count_readers()
    producers: dict[FeatureMap, AnyOperation] = {}  # in an order that computes
    for operation in graph.operations:
        if not isinstance(operation, FloatOperation):
            producers[operation.output] = operation
            continue
        private = [
            maker
            for part in operation.operands
            if isinstance(maker := producers.get(part.map), FloatOperation)
            if part == Part.whole(part.map)
            if readers[part.map] == 1 and not part.map.grid and operation.is_pointwise
        ]
        # The later operand of an Add takes it in, so that the residual is ready by then.
        for producer in sorted(private, key=lambda each: -each.node.position):
            if fused := _fused(producer, operation):
                del producers[producer.output]
                absorbed = producer.absorbed + operation.nodes
                operation = replace(fused, output=operation.output, absorbed=absorbed)
                break
        producers[operation.output] = operation
    return replace(graph, operations=tuple(producers.values()))


def _fused(producer: FloatOperation, reader: FloatOperation) -> FloatOperation | None:
    """`producer` doing the pointwise reader's work too, if its output stage can."""
    if reader.kind is Kind.DEPTHWISE:
        return _with_channel_scaling(producer, reader)
    if reader.residual:
        (other,) = (part for part in reader.operands if part.map is not producer.output)
        if producer.residual or other.upsample or producer.window.spacing > 1:
            return None
        return replace(producer, residual=(other,))
    if not producer.residual:
        return replace(producer, activation=producer.activation.then(reader.activation))
    if reader.activation.clamp:
        return replace(producer, final=producer.final.then(reader.activation))
    return None


def _with_channel_scaling(
    producer: FloatOperation, scaling: FloatOperation
) -> FloatOperation | None:
    if producer.weights is None or producer.activation is not IDENTITY or producer.residual:
        return None
    assert scaling.weights is not None and scaling.bias is not None and producer.bias is not None
    gain = scaling.weights.ravel()
    return replace(
        producer,
        weights=producer.weights * scaling.weights,
        weight_scale=None if producer.weight_scale is None else producer.weight_scale * abs(gain),
        bias=producer.bias * gain + scaling.bias,
        selects=False,
    )
