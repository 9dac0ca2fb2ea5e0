"""Stores the views that an operation cannot read in place."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from quadring.kernels.protocol import KernelOperation, Operand
from quadring.onnx_import.graph import (
    BROADCAST,
    AnyOperation,
    FeatureMap,
    FloatGraph,
    FloatOperation,
    Kind,
    Part,
    Parts,
)
from quadring.onnx_import.source import Node, SourceGraph
from quadring.onnx_import.views import distinct_channels, joined
from quadring.spec.machine import LANES, MAX_SEGMENTS


def legalize(graph: FloatGraph, source: SourceGraph) -> FloatGraph:
    """Afterwards a `CONV` reads at most `MAX_SEGMENTS` rings, and every other operand is one part
    that starts on a word. Residuals and results are not upsampled, and results come from layers.
    """
    copier = _Copier([each for each in graph.operations if isinstance(each, KernelOperation)])
    for operation in graph.operations:
        if not isinstance(operation, FloatOperation):
            copier.add_kernel(operation)
            continue
        node = operation.node
        if operation.kind is Kind.CONV and _passes(operation.inputs) > MAX_SEGMENTS:
            operation = _reading_once(operation)
        fit = copier.few_rings if operation.kind is Kind.CONV else copier.one_part
        legal = replace(
            operation,
            inputs=fit(node, operation.inputs),
            other=copier.one_part(node, operation.other),
            residual=copier.one_part(node, operation.residual, upsampled=False),
        )
        copier.operations.append(legal)
    results = []
    for result in graph.results:
        name = result.holds or result.name
        node = source.producers.get(name) or source.consumers[name][0]
        parts = tuple(
            copier.in_own_map(node, part) if part.upsample or part.map is graph.input else part
            for part in result.parts
        )
        results.append(replace(result, parts=parts))
    return replace(graph, operations=tuple(copier.operations), results=tuple(results))


def _rings(parts: Parts) -> int:
    return len({(part.map, part.upsample) for part in parts})


def _singly(parts: Parts) -> list[Part]:
    return [replace(p, first=at, channels=1) for p in parts for at in range(p.first, p.span.stop)]


def _by_ring(parts: Parts) -> list[Parts]:
    """What is read of each ring, in stored order."""
    rings = defaultdict(list)
    for part in sorted(parts, key=lambda each: each.first):
        rings[part.map, part.upsample].append(part)
    return [joined(each) for each in rings.values()]


def _holds_rings(copied: Parts, rings: list[Parts]) -> bool:
    """It has all that is read of several of these rings, and nothing else."""
    return _rings(copied) > 1 and all(each in rings for each in _by_ring(copied))


def _passes(parts: Parts) -> int:
    """As `_rings`, but a ring counts again each time that one of its channels is read again."""
    reads: dict[tuple[FeatureMap, int], np.ndarray] = {}
    for part in parts:
        reads.setdefault((part.map, part.upsample), np.zeros(part.map.channels))[part.span] += 1
    return int(sum(each.max() for each in reads.values()))


def _reading_once(convolution: FloatOperation) -> FloatOperation:
    assert convolution.weights is not None
    parts, weights = distinct_channels(convolution.inputs, convolution.weights)
    return convolution.reweighted(parts, weights)


def _channels(parts: Parts) -> int:
    return sum(part.channels for part in parts)


def _in_place(parts: Parts) -> bool:
    return len(parts) == 1 and parts[0].first % LANES == 0


def _keeps_channels_in_place(operand: Operand) -> bool:
    channels = _channels(operand.parts)
    return np.array_equal(operand.matrix[:channels], np.eye(channels))


class _Copier:
    """Collects operations, and makes each copy once."""

    def __init__(self, kernels: list[KernelOperation]) -> None:
        self.operations: list[AnyOperation] = []
        self._copies: dict[Parts, Part] = {}
        self._operands: dict[tuple[Node, Operand], Part] = {}
        self._shared = {
            operand.parts: (kernel.node, operand)
            for kernel in kernels
            for operand in kernel.inputs
            if operand.shared and _keeps_channels_in_place(operand)
        }

    def add_kernel(self, kernel: KernelOperation) -> None:
        """Gives each operand a map of its own, and so a scale of its own."""
        inputs = tuple(
            replace(each, parts=(self._operand(kernel.node, each),), gain=1.0, blocks=None)
            for each in kernel.inputs
        )
        self.operations.append(replace(kernel, inputs=inputs))

    def _operand(self, node: Node, operand: Operand) -> Part:
        if (node, operand) not in self._operands:
            first, matrix = operand.parts[0], operand.matrix
            output = FeatureMap(f"{first.map.name}:{operand.role}", len(matrix), *first.size)
            self.operations.append(self._selection(node, operand.parts, output, matrix))
            self._operands[node, operand] = Part.whole(output)
        return self._operands[node, operand]

    def _selection(
        self, node: Node, parts: Parts, output: FeatureMap, matrix: np.ndarray
    ) -> FloatOperation:
        parts, weights = distinct_channels(parts, matrix[:, :, None, None])
        return FloatOperation(
            node,
            Kind.CONV,
            self.few_rings(node, parts),
            output,
            weights=weights,
            bias=np.zeros(len(matrix)),
            selects=True,
            density=0,
        )

    def one_part(self, node: Node, parts: Parts, upsampled: bool = True) -> Parts:
        if parts in self._shared:
            return (replace(self._operand(*self._shared[parts]), channels=_channels(parts)),)
        if not parts or (_in_place(parts) and (upsampled or not parts[0].upsample)):
            return parts
        if parts[0].upsample == BROADCAST:
            pixel = self.copy(node, tuple(replace(part, upsample=0) for part in parts))
            return (replace(pixel, upsample=BROADCAST),)
        return (self.copy(node, parts),)

    def in_own_map(self, node: Node, part: Part) -> Part:
        """The same channels in a copy of their whole map, which keeps its grid."""
        whole = replace(Part.whole(part.map), upsample=part.upsample)
        return Part(self.copy(node, (whole,)).map, part.first, part.channels)

    def few_rings(self, node: Node, parts: Parts) -> Parts:
        """Reads copies that exist already, and else copies the narrowest rings into one."""
        while (excess := _rings(parts) - MAX_SEGMENTS) > 0:
            rings = _by_ring(parts)
            made = (each for each in self._copies if _holds_rings(each, rings))
            narrowest = sorted(rings, key=_channels)[: min(excess + 1, MAX_SEGMENTS)]
            copied = max(made, key=_rings, default=None) or sum(narrowest, ())
            copy = self.copy(node, copied)
            places = {each: at for at, each in enumerate(_singly(copied))}
            parts = joined(
                Part(copy.map, places[each], 1) if each in places else each
                for each in _singly(parts)
            )
        return parts

    def copy(self, node: Node, parts: Parts) -> Part:
        if parts not in self._copies:
            channels = _channels(parts)
            output = FeatureMap(f"{parts[0].map.name}:copy", channels, *parts[0].size)
            if _in_place(parts):
                operation = FloatOperation(node, Kind.SUM, parts, output)
            else:
                operation = self._selection(node, parts, output, np.eye(channels))
            self.operations.append(operation)
            self._copies[parts] = Part.whole(output)
        return self._copies[parts]
