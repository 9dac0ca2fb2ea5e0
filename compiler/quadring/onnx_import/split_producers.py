"""Lets a convolution write a kernel's operands itself, in place of the copies that picked them."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from quadring.onnx_import.curve import IDENTITY
from quadring.onnx_import.graph import (
    AnyOperation,
    FeatureMap,
    FloatGraph,
    FloatOperation,
    Kind,
    Window,
)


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
    origins: dict[FeatureMap, FeatureMap] = {}
    for operation in graph.operations:
        if isinstance(operation, FloatOperation) and operation.output in wanted:
            while operation.selects and (producer := _linear_producer(operation, producers)):
                operation = _picked_from(producer, operation)
                origins[operation.output] = producer.output
        operations.append(operation)
    graph = replace(graph, operations=tuple(operations)).without_dead_operations()

    # A convolution that other layers still read has counted the model's MACs already.
    kept = graph.count_readers()
    operations = [
        replace(each, density=0)
        if isinstance(each, FloatOperation) and origins.get(each.output) in kept
        else each
        for each in graph.operations
    ]
    return replace(graph, operations=tuple(operations))


def _linear_producer(
    copy: FloatOperation, producers: Mapping[FeatureMap, AnyOperation]
) -> FloatOperation | None:
    """The one linear convolution that the copy reads, if one window can serve for both."""
    (source, upsample), *others = {(part.map, part.upsample) for part in copy.inputs}
    producer = producers.get(source)
    if others or upsample or source.grid or not isinstance(producer, FloatOperation):
        return None
    is_plain = producer.activation is IDENTITY and not producer.residual
    window = copy.window
    tiles = tuple(np.multiply(copy.output.size, window.kernel)) == source.size
    tiles &= window == Window(window.kernel, window.kernel)
    one_tap = producer.window == Window() and producer.inputs[0].size == source.size
    composes = tiles and (one_tap or window == Window())
    return producer if producer.kind is Kind.CONV and is_plain and composes else None


def _picked_from(producer: FloatOperation, copy: FloatOperation) -> FloatOperation:
    assert producer.weights is not None and producer.bias is not None and copy.weights is not None
    channels = np.r_[tuple(part.span for part in copy.inputs)]
    matrix, own_scale = copy.weights.sum(axis=(2, 3)), producer.weight_scale
    if copy.window == Window():
        window, weights = producer.window, np.tensordot(matrix, producer.weights[channels], 1)
    else:
        by_tap = np.tensordot(copy.weights, producer.weights[channels, :, 0, 0], (1, 0))
        window, weights = copy.window, np.moveaxis(by_tap, 3, 1)
    # Padding and repeated heads stand for none of the model's MACs.
    picked = len(np.unique(channels[matrix.any(axis=0)]))
    macs = producer.density * picked * producer.weights[0].size * math.prod(producer.output.size)
    return replace(
        producer,
        output=copy.output,
        window=window,
        weights=weights,
        density=macs / (weights.size * math.prod(copy.output.size)),
        weight_scale=None if own_scale is None else matrix @ own_scale[channels],
        bias=matrix @ producer.bias[channels],
    )
