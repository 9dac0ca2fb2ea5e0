"""Folds a Pad into the convolutions that read it."""

from dataclasses import replace

from quadring.onnx_import.graph import (
    BROADCAST,
    AnyOperation,
    FloatGraph,
    FloatOperation,
    Kind,
    Part,
    Window,
)
from quadring.onnx_import.limits import window_misfit


def fold_padding(graph: FloatGraph) -> FloatGraph:
    """A Pad that nothing else reads disappears."""
    pads: dict[tuple[Part, ...], FloatOperation] = {}
    operations: list[AnyOperation] = []
    for operation in graph.operations:
        if not isinstance(operation, FloatOperation):
            operations.append(operation)
            continue
        pad = pads.get(operation.inputs) if operation.window.spacing == 1 else None
        if pad and operation.kind in (Kind.CONV, Kind.DEPTHWISE) and not operation.is_pointwise:
            (top, left), (more_top, more_left) = pad.window.pad, operation.window.pad
            window = replace(operation.window, pad=(top + more_top, left + more_left))
            if not window_misfit(window):
                operation = replace(operation, inputs=pad.inputs, window=window)
        if _is_pad(operation):
            pads[(Part.whole(operation.output),)] = operation
        operations.append(operation)
    return replace(graph, operations=tuple(operations)).without_dead_operations()


def _is_pad(operation: FloatOperation) -> bool:
    grows = operation.window != Window() or operation.output.size != operation.inputs[0].size
    fills = operation.inputs[0].upsample == BROADCAST
    return operation.only_copies and grows and not fills and operation.output.grid is None
