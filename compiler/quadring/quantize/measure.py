"""Measures integer graphs against float on calibration inputs: their outputs, and each layer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from quadring.onnx_import.graph import FloatGraph
from quadring.quantize.calibrate import Calibration, tracked
from quadring.quantize.error_meter import ErrorMeter
from quadring.quantize.graph import IntegerGraph, Tensor, TopK
from quadring.quantize.inputs import Floats
from quadring.quantize.reference import run_graph, run_layer
from quadring.quantize.scales import LOGIT_REACH
from quadring.quantize.simulate import simulate

MEASURED_SAMPLES = 4


@dataclass(frozen=True)
class LayerError:
    """Relative errors of a layer's output, as `ErrorMeter` has them."""

    layer: str
    total: float  # with all that earlier layers add
    own: float  # when its operands are the float model's, rounded


def judge(
    exact: FloatGraph, graphs: Mapping[str, IntegerGraph], calibration: Calibration, progress: bool
) -> tuple[str, dict[str, float]]:
    """The best graph, and each one's relative error, in which all outputs count the same.

    A few frames hold few detections, so the first graph stays unless another wins beyond chance.
    """
    producers = {operation.output: operation for operation in exact.operations}
    meters = {name: [ErrorMeter(producers[each]) for each in exact.outputs] for name in graphs}
    kept = calibration.kept
    for image, wanted in tracked(kept, len(kept), "Choosing ranges", progress):
        for name, graph in graphs.items():
            values = run_graph(graph, _stored(graph.input, image))
            for meter, output, want in zip(meters[name], graph.outputs, wanted, strict=True):
                meter.add(_real(output, values[output.name]), want)
    errors = {
        name: float(np.sqrt(np.mean([meter.error**2 for meter in each])))
        for name, each in meters.items()
    }
    losses = {name: np.sum([m.shares for m in each], axis=0) for name, each in meters.items()}
    first = next(iter(graphs))
    winners = [name for name in graphs if is_clearly_lower(losses[name], losses[first])]
    return min(winners, key=errors.__getitem__, default=first), errors


def is_clearly_lower(losses: np.ndarray, others: np.ndarray) -> bool:
    """By more than two standard errors, frame against frame."""
    gains = others - losses
    return bool(gains.mean() > 2 * gains.std() / np.sqrt(max(len(gains) - 1, 1)))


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
