"""Measures each layer of the integer graph against float, on calibration inputs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from quadring.onnx_import.graph import FloatGraph
from quadring.quantize.calibrate import tracked
from quadring.quantize.error_meter import ErrorMeter
from quadring.quantize.graph import IntegerGraph, Tensor, TopK
from quadring.quantize.inputs import Floats
from quadring.quantize.reference import run_layer
from quadring.quantize.scales import LOGIT_REACH
from quadring.quantize.simulate import simulate

MEASURED_SAMPLES = 4


@dataclass(frozen=True)
class LayerError:
    """Relative errors of a layer's output, as `ErrorMeter` has them."""

    layer: str
    total: float  # with all that earlier layers add
    own: float  # when its operands are the float model's, rounded


def measure_layers(
    exact: FloatGraph, graph: IntegerGraph, images: Sequence[Floats], progress: bool
) -> tuple[LayerError, ...]:
    """`graph` has one layer for each operation of `exact`."""
    meters = [(ErrorMeter(operation), ErrorMeter(operation)) for operation in exact.operations]
    tails = (layer for layer in graph.layers if isinstance(layer, TopK))
    logits = {level.classes for tail in tails for level in tail.levels}
    images = images[:: -(-len(images) // MEASURED_SAMPLES)]
    for image in tracked(images, len(images), "Measuring layers", progress):
        _, *wanted = (values for _, _, values in simulate(exact, image))
        chained = {graph.input.name: _stored(graph.input, image)}
        ideal = dict(chained)
        for layer, want, (total, own) in zip(graph.layers, wanted, meters, strict=True):
            output = layer.output
            if output in logits:  # they saturate on purpose, where the score no longer changes
                want = np.clip(want, -LOGIT_REACH, LOGIT_REACH)
            chained[output.name] = run_layer(layer, chained).astype(np.int32)
            total.add(_real(output, chained[output.name]), want)
            own.add(_real(output, run_layer(layer, ideal)), want)
            ideal[output.name] = _stored(output, want)
    return tuple(
        LayerError(layer.name, total.error, own.error)
        for layer, (total, own) in zip(graph.layers, meters, strict=True)
    )


def _stored(tensor: Tensor, real: Floats) -> np.ndarray:
    half = 1 << (tensor.bits - 1)
    steps = np.rint(real / tensor.scale) + tensor.zero_point
    return np.clip(steps, -half, half - 1).astype(np.int32)


def _real(tensor: Tensor, stored: np.ndarray) -> np.ndarray:
    return (stored - tensor.zero_point) * tensor.scale
