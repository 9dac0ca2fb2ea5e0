"""The integer graph's meaning, in numpy. The machine model and the RTL must equal it."""

from collections.abc import Mapping

import numpy as np

from quadring.quantize import windows
from quadring.quantize.graph import (
    BROADCAST,
    AnyLayer,
    IntegerGraph,
    Kind,
    Layer,
    Segment,
)
from quadring.spec.arithmetic import Integers, mean_factor

Values = Mapping[str, Integers]

_BELOW_EVERY_TAP = -256
_FLOAT32_EXACT = 1 << 24


def run_graph(graph: IntegerGraph, stored_input: np.ndarray) -> dict[str, Integers]:
    """Every tensor's stored values, by name, for one `[height, width, channels]` input."""
    values = {graph.input.name: np.asarray(stored_input, np.int64)}
    for layer in graph.layers:
        values[layer.output.name] = run_layer(layer, values)
    return values


def run_layer(layer: AnyLayer, values: Values) -> Integers:
    """Computes the stored values of `layer.output`, from the stored `values` of tensors by name."""
    if not isinstance(layer, Layer):
        return layer.run(values)
    residual = read_segment(layer.residual, values) if layer.residual else None
    return layer.requantizer(accumulate(layer, values), residual)


def read_segment(segment: Segment, values: Values) -> Integers:
    """A segment less its zero points. One that broadcasts stays 1x1."""
    channels = slice(segment.first, segment.first + segment.channels)
    tensor = segment.tensor
    stored = values[tensor.name][:, :, channels]
    centred = np.subtract(stored, tensor.zero_point[channels], dtype=np.int64)
    return windows.repeat_pixels(centred, segment.upsample)


def accumulate(layer: Layer, values: Values) -> Integers:
    """The `[height, width, channels]` accumulators of a layer, before its bias."""
    parts = [read_segment(segment, values) for segment in layer.inputs]
    if layer.kind is Kind.PRODUCT:
        return parts[0] * parts[1]
    window, size = layer.window, (layer.output.height, layer.output.width)
    if layer.weights is not None:
        convolve = windows.convolve if layer.kind is Kind.CONV else windows.convolve_depthwise
        exact = _concatenate(layer, parts, _exact_type(layer.weights))
        sums = convolve(exact, layer.weights, window, size).astype(np.int64)
        return layer.normalizer(sums) if layer.normalizer else sums
    image = _concatenate(layer, parts, np.int64)
    if layer.kind is Kind.MAX:
        return windows.window_max(image, window, size, _BELOW_EVERY_TAP)
    total = windows.window_sum(image, window, size)
    if layer.kind is Kind.MEAN:
        total *= mean_factor(windows.taps_inside(image, window, size))
    return total


def _concatenate(layer: Layer, parts: list[Integers], dtype: type[np.number]) -> np.ndarray:
    sizes = [
        part.shape[:2]
        for segment, part in zip(layer.inputs, parts, strict=True)
        if segment.upsample != BROADCAST
    ]
    size = sizes[0] if sizes else (layer.output.height, layer.output.width)
    spread = [np.broadcast_to(part, (*size, part.shape[2])) for part in parts]
    return np.concatenate(spread, 2, dtype=dtype)


def _exact_type(weights: np.ndarray) -> type[np.floating]:
    """BLAS is fast, and exact while every partial sum fits the significand."""
    worst_sum = 255 * np.abs(weights.astype(np.int64)).sum(axis=(1, 2, 3)).max()
    return np.float32 if worst_sum <= _FLOAT32_EXACT else np.float64
