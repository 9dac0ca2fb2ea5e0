"""Measures integer graphs against float on calibration inputs: their outputs, and each layer."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from quadring.detections import decode
from quadring.kernels.protocol import KernelOperation
from quadring.onnx_import.graph import FloatGraph
from quadring.quantize.calibrate import JUDGING_SAMPLES, Calibration, tracked
from quadring.quantize.error_meter import ErrorMeter, detection_distance
from quadring.quantize.file_tensors import FileMaps
from quadring.quantize.graph import IntegerGraph, Tensor
from quadring.quantize.inputs import Floats
from quadring.quantize.interface import HostInterface
from quadring.quantize.reference import run_graph, run_layer
from quadring.quantize.simulate import simulate

MEASURED_SAMPLES = 4
WIDE_MARGIN = 1.5
ONE_SURE_BOX = 2.0  # as `detection_distance` weighs it; a few faint ones prove nothing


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

    A few frames hold few detections, so a graph ousts an earlier one only if it wins beyond
    chance, or by a wide margin. Only the first two and the best other go past half-way.
    """
    producers = {operation.output: operation for operation in exact.operations}
    meters = {name: [ErrorMeter(producers[each]) for each in exact.outputs] for name in graphs}

    def error(name: str) -> float:
        return float(np.sqrt(np.mean([meter.error**2 for meter in meters[name]])))

    def beats(name: str, rival: str) -> bool:
        losses = (np.sum([meter.shares for meter in meters[n]], axis=0) for n in (name, rival))
        return is_clearly_lower(*losses) or WIDE_MARGIN * error(name) < error(rival)

    best, *rivals = graphs
    kept = calibration.kept
    for done, (image, wanted) in enumerate(tracked(kept, len(kept), "Choosing ranges", progress)):
        if done == JUDGING_SAMPLES // 2:
            rivals[1:] = sorted(rivals[1:], key=error)[:1]
        for name in (best, *rivals):
            outputs = run_outputs(graphs[name], image)
            for meter, got, want in zip(meters[name], outputs, wanted, strict=True):
                meter.add(got, want)
    for name in rivals:
        best = name if beats(name, best) else best
    return best, {name: error(name) for name in graphs}


def lost_detections(
    graph: IntegerGraph, interface: HostInterface, calibration: Calibration
) -> float:
    """The share of a detector's decoded boxes that changes; 0 for any other model.

    Most of a head's raw values are background, so their error says little about the boxes.
    """
    size, loss, most = interface.input.picture_size, 0.0, 0.0
    for image, wanted in calibration.kept:
        want = decode(interface.assemble(wanted), size) if size else None
        if size is None or want is None:
            return 0.0
        got = decode(interface.assemble(run_outputs(graph, image)), size)
        frame_loss, frame_most = detection_distance(want[:0] if got is None else got, want)
        loss, most = loss + frame_loss, most + frame_most
    return loss / max(most, ONE_SURE_BOX)


def run_outputs(graph: IntegerGraph, image: Floats) -> list[np.ndarray]:
    """The real values of the graph's outputs."""
    values = run_graph(graph, _stored(graph.input, image))
    return [_real(output, values[output.name]) for output in graph.outputs]


def is_clearly_lower(losses: np.ndarray, others: np.ndarray) -> bool:
    """By more than two standard errors, frame against frame."""
    gains = others - losses
    return bool(gains.mean() > 2 * gains.std() / np.sqrt(max(len(gains) - 1, 1)))


def measure_layers(
    exact: FloatGraph, graph: IntegerGraph, calibration: Calibration, file: FileMaps, progress: bool
) -> tuple[LayerError, ...]:
    """`graph` has one layer for each operation of `exact`."""
    meters = [(ErrorMeter(operation), ErrorMeter(operation)) for operation in exact.operations]
    reaches = {
        operand.parts[0].map: operand.reach
        for kernel in exact.operations
        if isinstance(kernel, KernelOperation)
        for operand in kernel.inputs
    }
    frames = list(zip(calibration.kept, calibration.kept_inputs, strict=True))
    frames = frames[:: -(-len(frames) // MEASURED_SAMPLES)]
    for (image, _), model_input in tracked(frames, len(frames), "Measuring layers", progress):
        _, *wanted = (
            np.clip(values, -reaches[made], reaches[made])
            if made in reaches
            else file.values(made, values, model_input)
            for made, _, values in simulate(exact, image)
        )
        chained = {graph.input.name: _stored(graph.input, image)}
        ideal = dict(chained)
        for layer, want, (total, own) in zip(graph.layers, wanted, meters, strict=True):
            output = layer.output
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
