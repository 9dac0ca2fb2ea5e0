"""Runs the float graph backwards: how much each value moves the results."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from quadring.kernels.protocol import KernelOperation
from quadring.onnx_import.curve import IDENTITY, Curve
from quadring.onnx_import.graph import (
    BROADCAST,
    FeatureMap,
    FloatGraph,
    FloatOperation,
    Kind,
    Parts,
)
from quadring.quantize import windows
from quadring.quantize.inputs import Floats
from quadring.quantize.simulate import read_operand, read_parts

Maps = Mapping[FeatureMap, Floats]

_NUDGE = 2e-4  # of an activation's largest argument, for its slope


@dataclass(frozen=True)
class Trace:
    """Every map of one frame."""

    before: dict[FeatureMap, Floats]  # before the activation
    stored: dict[FeatureMap, Floats]


def pull_back(
    graph: FloatGraph, trace: Trace, seeds: Maps, seeds_before: Maps
) -> Iterator[tuple[FeatureMap, Floats]]:
    """Yields the gradient at each operation's output that the seeds reach, the last first.

    The gradient is that of the sum of each seed times its map, as stored or before its activation.
    A map that has only the second kind of seed yields that.
    """
    pending = dict(seeds)
    for operation in reversed(graph.operations):
        output = operation.output
        if output not in pending and output not in seeds_before:
            continue
        yield output, (pending if output in pending else seeds_before)[output]
        gradient = pending.pop(output, None)
        if gradient is None:
            gradient = np.zeros(trace.stored[output].shape, np.float32)
        if isinstance(operation, FloatOperation):
            shares = _through_layer(operation, trace, gradient, seeds_before.get(output))
        else:
            shares = _through_kernel(operation, trace, gradient)
        for parts, share in shares:
            _hand_out(parts, share, pending)


def random_signs(rng: np.random.Generator, shape: Sequence[int]) -> Floats:
    return np.asarray(2 * rng.integers(2, size=shape, dtype=np.int8) - 1, np.float32)


def _through_layer(
    operation: FloatOperation, trace: Trace, gradient: Floats, seed: Floats | None
) -> Iterator[tuple[Parts, Floats]]:
    before, window = trace.before[operation.output], operation.window
    if operation.final is not IDENTITY:
        gradient = gradient * _slope(operation.final, trace.stored[operation.output])
    yield operation.residual, gradient
    if operation.activation is not IDENTITY:
        changed = operation.residual or operation.output.grid or operation.final is not IDENTITY
        after = None if changed else trace.stored[operation.output]
        gradient = gradient * _slope(operation.activation, before, after)
    if seed is not None:
        gradient = gradient + seed

    size = max(part.size for part in operation.inputs)
    if operation.kind is Kind.PRODUCT:
        yield operation.inputs, gradient * read_parts(operation.other, trace.stored)
        yield operation.other, gradient * read_parts(operation.inputs, trace.stored)
    elif operation.norm:
        assert operation.weights is not None
        normal, divisor = operation.norm(read_parts(operation.inputs, trace.stored))
        gradient = gradient * operation.weights.ravel().astype(np.float32)
        along = (gradient * normal).mean(axis=2, keepdims=True)
        yield operation.inputs, (operation.norm.deviations(gradient) - normal * along) / divisor
    elif operation.weights is None and operation.is_pointwise:
        yield operation.inputs, gradient
    else:
        yield operation.inputs, windows.scatter(_by_tap(operation, trace, gradient), window, size)


def _by_tap(operation: FloatOperation, trace: Trace, gradient: Floats) -> Iterator[Floats]:
    """For each kernel position, the gradient at the input pixel under every output pixel."""
    window, size = operation.window, operation.output.size
    if operation.weights is not None:
        weights = operation.weights.reshape(*operation.weights.shape[:2], -1)
        for matrix in np.ascontiguousarray(weights.transpose(2, 0, 1), np.float32):
            if operation.kind is Kind.DEPTHWISE:
                yield gradient * matrix[:, 0]
            else:
                yield (gradient.reshape(-1, len(matrix)) @ matrix).reshape(*size, -1)
        return
    image = read_parts(operation.inputs, trace.stored)
    if operation.kind is Kind.MAX:
        for tap in windows.taps(image, window, size, -np.inf):
            won = np.where(tap == trace.before[operation.output], gradient, 0)
            gradient = gradient - won  # of equal values, only the first wins
            yield won
        return
    if operation.kind is Kind.MEAN:
        gradient = gradient / windows.taps_inside(image, window, size)
    else:
        gradient = gradient * np.float32(operation.gain)
    for _ in np.ndindex(window.kernel):
        yield gradient


def _slope(curve: Curve, argument: Floats, values: Floats | None = None) -> Floats:
    """`values` are the curve's at `argument`, if they are at hand."""
    if curve.clamp:
        return np.asarray((argument > curve.clamp[0]) & (argument < curve.clamp[1]), np.float32)
    nudge = np.float32(_NUDGE * max(argument.max(), -argument.min()) or _NUDGE)
    slope = curve(argument + nudge) - (curve(argument) if values is None else values)
    slope /= nudge
    slope[~np.isfinite(slope)] = 0
    return np.asarray(slope, np.float32)


def _through_kernel(
    kernel: KernelOperation, trace: Trace, gradient: Floats
) -> Iterator[tuple[Parts, Floats]]:
    inputs = [read_operand(operand, trace.stored) for operand in kernel.inputs]
    shares = kernel.gradients(gradient, *inputs)
    if shares is None:  # then a relative error in an operand is taken for one in the output
        rng = np.random.default_rng(0)
        effect = np.linalg.norm(gradient * trace.stored[kernel.output])
        shares = [random_signs(rng, x.shape) * effect / (np.linalg.norm(x) or 1) for x in inputs]
    for operand, share in zip(kernel.inputs, shares, strict=True):
        yield operand.parts, np.asarray(share @ operand.matrix, np.float32)


def _hand_out(parts: Parts, gradient: Floats, pending: dict[FeatureMap, Floats]) -> None:
    """Adds the gradient at concatenated parts to that of their maps."""
    first = 0
    for part in parts:
        share, source = gradient[:, :, first : first + part.channels], part.map
        first += part.channels
        if part.upsample == BROADCAST:
            share = share.sum(axis=(0, 1), keepdims=True)
        elif part.upsample:
            repeats = 1 << part.upsample
            share = share.reshape(source.height, repeats, source.width, repeats, -1).sum((1, 3))
        if part.channels < source.channels:
            after = source.channels - part.span.stop
            share = np.pad(share, ((0, 0), (0, 0), (part.first, after)))
        pending[source] = pending[source] + share if source in pending else share
