"""Runs the float graph in float32; only the model's own grids round."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from quadring.kernels.protocol import Operand
from quadring.onnx_import.curve import IDENTITY
from quadring.onnx_import.graph import (
    AnyOperation,
    FeatureMap,
    FloatGraph,
    FloatOperation,
    Kind,
    Parts,
)
from quadring.quantize import windows
from quadring.quantize.graph import Tensor
from quadring.quantize.inputs import Floats

Tensors = Mapping[FeatureMap, Tensor]
Watcher = Callable[[Floats], None]


def simulate(
    graph: FloatGraph, image: Floats, watchers: Mapping[FeatureMap, Watcher] | None = None
) -> Iterator[tuple[FeatureMap, Floats, Floats]]:
    """Yields each map with its values before the activation and as stored, the input first.

    Values are `[height, width, channels]`, and are dropped after their last reader. A map's
    watcher is shown the input of the layer that makes it.
    """
    values = {graph.input: on_grid(graph.input, image)}
    yield graph.input, image, values[graph.input]
    readers = graph.count_readers()
    for operation in graph.operations:
        with np.errstate(all="ignore"):
            if isinstance(operation, FloatOperation) and watchers and operation.output in watchers:
                watchers[operation.output](read_parts(operation.inputs, values))
            before, values[operation.output] = compute(operation, values)
        yield operation.output, before, values[operation.output]
        for part in operation.operands:
            readers[part.map] -= 1
            if not readers[part.map]:
                del values[part.map]


def read_parts(parts: Parts, values: Mapping[FeatureMap, Floats]) -> Floats:
    planes = [windows.repeat_pixels(values[p.map][:, :, p.span], p.upsample) for p in parts]
    return planes[0] if len(planes) == 1 else np.concatenate(planes, 2)


def read_operand(operand: Operand, values: Mapping[FeatureMap, Floats]) -> Floats:
    real = read_parts(operand.parts, values)
    if operand.gain == 1 and operand.blocks is None:
        return real
    return real @ operand.matrix.T.astype(np.float32)


def on_grid(feature_map: FeatureMap, real: Floats) -> Floats:
    return feature_map.grid.round(real) if feature_map.grid else real


def compute(operation: AnyOperation, values: Mapping[FeatureMap, Floats]) -> tuple[Floats, Floats]:
    """The values before the activation, and as stored."""
    if not isinstance(operation, FloatOperation):
        result = operation.compute(*(read_operand(each, values) for each in operation.inputs))
        return result, on_grid(operation.output, result)
    before = _accumulate(operation, values)
    return before, finish(operation, before, values)


def finish(
    operation: FloatOperation, before: Floats, values: Mapping[FeatureMap, Floats]
) -> Floats:
    """From the values before the activation to those that are stored."""
    after = operation.activation(before)
    if operation.residual:
        after = after + read_parts(operation.residual, values)
    return on_grid(
        operation.output, after if operation.final is IDENTITY else operation.final(after)
    )


def _accumulate(operation: FloatOperation, values: Mapping[FeatureMap, Floats]) -> Floats:
    image = read_parts(operation.inputs, values)
    window, size = operation.window, operation.output.size
    if operation.kind is Kind.PRODUCT:
        return image * read_parts(operation.other, values)
    if operation.norm:
        image, _ = operation.norm(image)
    if operation.weights is not None:
        dense = operation.kind is Kind.CONV
        convolve = windows.convolve if dense else windows.convolve_depthwise
        total = convolve(image, operation.weights, window, size)
        total += np.asarray(operation.bias, np.float32)
        return total
    if operation.is_pointwise:
        return np.broadcast_to(image, (*size, image.shape[2]))
    if operation.kind is Kind.MAX:
        return windows.window_max(image, window, size, -np.inf)
    total = windows.window_sum(image, window, size)
    if operation.kind is Kind.MEAN:
        return total / windows.taps_inside(image, window, size)
    return total * operation.gain
