"""Stores the views that an operation cannot read in place."""

from dataclasses import replace

import numpy as np

from quadring.onnx_import.graph import (
    BROADCAST,
    AnyOperation,
    AttentionOperation,
    FeatureMap,
    FloatGraph,
    FloatOperation,
    Kind,
    Part,
    Parts,
    TopKOperation,
)
from quadring.onnx_import.source import Node, SourceGraph
from quadring.onnx_import.views import distinct_channels
from quadring.spec.machine import LANES, MAX_SEGMENTS, groups_of


def legalize(graph: FloatGraph, source: SourceGraph) -> FloatGraph:
    """Afterwards a `CONV` reads at most `MAX_SEGMENTS` rings, and every other operand is one part
    that starts on a word. Residuals and results are not upsampled, and results come from layers.
    """
    attentions = [each for each in graph.operations if isinstance(each, AttentionOperation)]
    copier = _Copier({each.value: each for each in attentions})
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
        node = source.producers.get(result.name) or source.consumers[result.name][0]
        parts = tuple(
            copier.in_own_map(node, part) if part.upsample or part.map is graph.input else part
            for part in result.parts
        )
        results.append(replace(result, parts=parts))
    return FloatGraph(graph.input, tuple(copier.operations), tuple(results))


def _rings(parts: Parts) -> int:
    return len({(part.map, part.upsample) for part in parts})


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


class _Copier:
    """Collects operations, and makes each copy once."""

    def __init__(self, values: dict[Parts, AttentionOperation]) -> None:
        self.operations: list[AnyOperation] = []
        self._copies: dict[Parts, Part] = {}
        self._values = values
        self._operands: dict[tuple[Node, str], Parts] = {}

    def add_kernel(self, kernel: AttentionOperation | TopKOperation) -> None:
        """Gives each operand a map of its own, and so a scale of its own."""
        if isinstance(kernel, AttentionOperation):
            query, key, value = (self._by_head(kernel, role) for role in ("query", "key", "value"))
            self.operations.append(replace(kernel, query=query, key=key, value=value))
            return
        levels = [
            replace(
                level,
                boxes=self._picked(kernel.node, level.boxes, "boxes", gain=level.gain),
                classes=self._picked(kernel.node, level.classes, "classes"),
                gain=1.0,
            )
            for level in kernel.levels
        ]
        self.operations.append(replace(kernel, levels=tuple(levels)))

    def _by_head(self, attention: AttentionOperation, role: str) -> Parts:
        node = attention.node
        if (node, role) not in self._operands:
            parts = getattr(attention, role)
            self._operands[node, role] = self._picked(node, parts, role, heads=attention.heads)
        return self._operands[node, role]

    def _picked(
        self, node: Node, parts: Parts, role: str, heads: int | None = None, gain: float = 1.0
    ) -> Parts:
        """With `heads`, each is padded to whole words."""
        channels = _channels(parts)
        matrix = gain * np.eye(channels)
        if heads:
            width = channels // heads
            padding = (0, 0), (0, LANES * groups_of(width) - width), (0, 0)
            matrix = np.pad(matrix.reshape(heads, width, channels), padding).reshape(-1, channels)
        output = FeatureMap(f"{parts[0].map.name}:{role}", len(matrix), *parts[0].size)
        self.operations.append(self._selection(node, parts, output, matrix))
        return (Part.whole(output),)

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
        # A positional convolution shares V with its attention, unless padding splits the heads.
        if attention := self._values.get(parts):
            channels = _channels(parts)
            if attention.heads == 1 or channels == attention.output.channels:
                return (replace(self._by_head(attention, "value")[0], channels=channels),)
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
            channels = _channels(parts)
            output = FeatureMap(f"{parts[0].map.name}:copy", channels, *parts[0].size)
            if _in_place(parts):
                operation = FloatOperation(node, Kind.SUM, parts, output)
            else:
                operation = self._selection(node, parts, output, np.eye(channels))
            self.operations.append(operation)
            self._copies[parts] = Part.whole(output)
        return self._copies[parts]
