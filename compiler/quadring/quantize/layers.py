"""Turns each operation of the float graph into a layer of the integer graph."""

from collections.abc import Sequence

import numpy as np

from quadring.errors import QuadringError
from quadring.onnx_import.graph import (
    FloatGraph,
    FloatOperation,
    Parts,
)
from quadring.onnx_import.source import unique_name
from quadring.quantize.calibrate import Calibration
from quadring.quantize.graph import AnyLayer, IntegerGraph, Kind, Layer, Segment
from quadring.quantize.norms import make_normalizer, quantize_norm
from quadring.quantize.output_stage import program_output_stage
from quadring.quantize.requantize import Reals
from quadring.quantize.simulate import Tensors
from quadring.quantize.weights import QuantizedWeights, quantize_weights
from quadring.spec.compute import MEAN_FRACTION_BITS


def quantize_layers(
    graph: FloatGraph,
    tensors: Tensors,
    calibration: Calibration | None,
    absorbed: Sequence[tuple[int, ...]],
    compensate: bool = False,
) -> tuple[IntegerGraph, list[str]]:
    """The integer graph, and the layers whose own integer weights had to be rounded again.

    With `compensate`, weights are rounded so that their errors cancel.
    """
    layers: list[AnyLayer] = []
    rounded_again = []
    names: set[str] = set()
    for operation, nodes in zip(graph.operations, absorbed, strict=True):
        name = unique_name(operation.node.name, names)
        try:
            if not isinstance(operation, FloatOperation):
                layers.append(operation.quantize(tensors, name, nodes))
            else:
                weights = _weights(operation, tensors, calibration, compensate)
                layers.append(_layer(operation, tensors, calibration, weights, name, nodes))
                if weights and weights.lost_own_scale:
                    rounded_again.append(name)
        except QuadringError as error:
            raise QuadringError(
                f"{operation.node} cannot be quantised: {error}.\n"
                "Check the model's scales and the calibration inputs, or cut it with --outputs."
            ) from error
    outputs = tuple(tensors[output] for output in graph.outputs)
    return IntegerGraph(tensors[graph.input], tuple(layers), outputs), rounded_again


def _layer(
    operation: FloatOperation,
    tensors: Tensors,
    calibration: Calibration | None,
    weights: QuantizedWeights | None,
    name: str,
    nodes: tuple[int, ...],
) -> Layer:
    output = tensors[operation.output]
    seen = calibration.statistics[operation.output].before_activation if calibration else None
    scale = weights.scale if weights else _accumulator_scale(operation, tensors)
    bias = weights.bias if weights else np.zeros(output.channels, np.int64)
    return Layer(
        name,
        operation.kind,
        _segments(operation.inputs + operation.other, tensors),
        output,
        program_output_stage(operation, tensors, scale, bias, seen),
        operation.window,
        weights.weights if weights else None,
        next(iter(_segments(operation.residual, tensors)), None),
        nodes,
        operation.density,
        operation.node.op,
        make_normalizer(operation, tensors),
    )


def _segments(parts: Parts, tensors: Tensors) -> tuple[Segment, ...]:
    return tuple(Segment(tensors[p.map], p.first, p.channels, p.upsample) for p in parts)


def _scales(parts: Parts, tensors: Tensors) -> Reals:
    return np.concatenate([tensors[part.map].scale[part.span] for part in parts])


def _weights(
    operation: FloatOperation, tensors: Tensors, calibration: Calibration | None, compensate: bool
) -> QuantizedWeights | None:
    if operation.weights is None:
        return None
    if operation.norm:
        return quantize_norm(operation, tensors)
    means = covariance = None
    if calibration:
        means = calibration.tap_means[operation.output].means
        covariance = calibration.covariances.get(operation.output) if compensate else None
    scales = _scales(operation.inputs, tensors), tensors[operation.output].scale
    return quantize_weights(operation, *scales, means, covariance)


def _accumulator_scale(operation: FloatOperation, tensors: Tensors) -> Reals:
    scale = _scales(operation.inputs, tensors) * operation.gain
    if operation.kind is Kind.PRODUCT:
        return scale * _scales(operation.other, tensors)
    return scale / (1 << MEAN_FRACTION_BITS) if operation.kind is Kind.MEAN else scale
