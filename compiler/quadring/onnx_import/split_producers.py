"""Lets a convolution write a kernel's operands itself, in place of the copies that picked them."""

from dataclasses import replace

import numpy as np

from quadring.onnx_import.curve import IDENTITY
from quadring.onnx_import.graph import AnyOperation, FloatGraph, FloatOperation, Kind


def split_producers(graph: FloatGraph) -> FloatGraph:
    """One convolution for Q, K and V becomes three, so that each is rounded once, to its own scale.

    A copy stays where its channels come from anything but one linear convolution.
    """
    wanted = {
        part.map
        for kernel in graph.operations
        if not isinstance(kernel, FloatOperation)
        for part in kernel.operands
    }
    producers = {operation.output: operation for operation in graph.operations}
    operations: list[AnyOperation] = []
    for operation in graph.operations:
        if isinstance(operation, FloatOperation) and operation.output in wanted:
            (source, upsample), *others = {(part.map, part.upsample) for part in operation.inputs}
            producer = producers.get(source)
            alone = not (others or upsample or source.grid)
            if alone and isinstance(producer, FloatOperation) and _is_linear_convolution(producer):
                operation = _picked_from(producer, operation)
        operations.append(operation)
    return replace(graph, operations=tuple(operations)).without_dead_operations()


def _is_linear_convolution(operation: FloatOperation) -> bool:
    plain = operation.activation is IDENTITY and not operation.residual
    return operation.kind is Kind.CONV and plain


def _picked_from(producer: FloatOperation, copy: FloatOperation) -> FloatOperation:
    assert producer.weights is not None and producer.bias is not None and copy.weights is not None
    channels = np.r_[tuple(part.span for part in copy.inputs)]
    matrix, own_scale = copy.weights[:, :, 0, 0], producer.weight_scale
    return replace(
        producer,
        output=copy.output,
        weights=np.tensordot(matrix, producer.weights[channels], 1),
        weight_scale=None if own_scale is None else matrix @ own_scale[channels],
        bias=matrix @ producer.bias[channels],
    )
