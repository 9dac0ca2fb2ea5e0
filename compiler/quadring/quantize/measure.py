"""Runs an integer graph on calibration inputs, and measures each layer against float."""

from dataclasses import dataclass

import numpy as np

from quadring.kernels.protocol import KernelOperation
from quadring.onnx_import.graph import FloatGraph
from quadring.quantize.calibrate import Calibration, tracked
from quadring.quantize.error_meter import ErrorMeter
from quadring.quantize.file_tensors import FileMaps
from quadring.quantize.graph import IntegerGraph, Tensor
from quadring.quantize.inputs import Floats
from quadring.quantize.reference import run_graph, run_layer
from quadring.quantize.simulate import simulate

MEASURED_SAMPLES = 3


@dataclass(frozen=True)
class LayerError:
    """Relative errors of a layer's output, as `ErrorMeter` has them."""

    layer: str
    total: float  # with all that earlier layers add
    own: float  # when its operands are the float model's, rounded


def run_outputs(graph: IntegerGraph, image: Floats) -> list[np.ndarray]:
    """The real values of the graph's outputs."""
    values = run_graph(graph, _stored(graph.input, image))
    return [_real(output, values[output.name]) for output in graph.outputs]


def measure_layers(
    exact: FloatGraph, graph: IntegerGraph, calibration: Calibration, file: FileMaps, progress: bool
) -> tuple[LayerError, ...]:
    """`graph` has one layer for each operation of `exact`."""
    meters = [(ErrorMeter(each.detects), ErrorMeter(each.detects)) for each in exact.operations]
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
