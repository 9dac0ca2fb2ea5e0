"""Stores the views that an operation cannot read in place."""

from dataclasses import replace

import numpy as np

from quadring.onnx_import.graph import (
    BROADCAST,
    FeatureMap,
    FloatGraph,
    Kind,
    Operation,
    Part,
    Parts,
)
from quadring.onnx_import.source import Node, SourceGraph
from quadring.spec.machine import LANES, MAX_SEGMENTS


def legalize(graph: FloatGraph, source: SourceGraph) -> FloatGraph:
    """Afterwards a `CONV` reads at most `MAX_SEGMENTS` rings, and every other operand is one part
    that starts on a word. Residuals and results are not upsampled, and results come from layers.
    """
    copier = _Copier()
    for operation in graph.operations:
        node = operation.node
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
        node = source.producers.get(result.name) or source.consumers[result.name][0]
        parts = tuple(
            copier.in_own_map(node, part) if part.upsample or part.map is graph.input else part
            for part in result.parts
        )
        results.append(replace(result, parts=parts))
    return FloatGraph(graph.input, tuple(copier.operations), tuple(results))


def _rings(parts: Parts) -> int:
    return len({(part.map, part.upsample) for part in parts})


def _in_place(parts: Parts) -> bool:
    return len(parts) == 1 and parts[0].first % LANES == 0


class _Copier:
    """Collects operations, and makes each copy once."""

    def __init__(self) -> None:
        self.operations: list[Operation] = []
        self._copies: dict[Parts, Part] = {}

    def one_part(self, node: Node, parts: Parts, upsampled: bool = True) -> Parts:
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
        while _rings(parts) > MAX_SEGMENTS:
            count = max(n for n in range(len(parts)) if _rings(parts[:n]) <= MAX_SEGMENTS)
            parts = (self.copy(node, parts[:count]), *parts[count:])
        return parts

    def copy(self, node: Node, parts: Parts) -> Part:
        if parts not in self._copies:
            channels = sum(part.channels for part in parts)
            output = FeatureMap(f"{parts[0].map.name}:copy", channels, *parts[0].size)
            if _in_place(parts):
                operation = Operation(node, Kind.SUM, parts, output)
            else:
                operation = Operation(
                    node,
                    Kind.CONV,
                    self.few_rings(node, parts),
                    output,
                    weights=np.eye(channels).reshape(channels, channels, 1, 1),
                    bias=np.zeros(channels),
                    selects=True,
                )
            self.operations.append(operation)
            self._copies[parts] = Part.whole(output)
        return self._copies[parts]
