"""Which of the dies' results matter: in a detector, those of the anchors that see something."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from quadring.detections import Candidates, candidates
from quadring.kernels.protocol import KernelOperation
from quadring.onnx_import.graph import FeatureMap, FloatGraph, FloatOperation
from quadring.quantize.gradients import Maps, Trace, random_signs
from quadring.quantize.inputs import Floats
from quadring.quantize.interface import HostInterface
from quadring.quantize.simulate import finish, read_operand
from quadring.spec.arithmetic import Integers

BOX_WEIGHT = 8.0  # an edge that moves by an eighth of the box counts as a logit that moves by 1
LEAST_SCORE = 1e-12  # so that a frame without detections still has gradients

_NUDGE = 0.01


@dataclass(frozen=True)
class _Head:
    """A map from which boxes or scores are decoded."""

    anchors: Integers  # those that depend on it
    pixels: Integers  # the one on which each depends, in raster order
    gain: float  # how far noise before the map's activation moves them


class Focus:
    """Makes seeds for `pull_back`: random signs, each as large as its value's error is costly.

    The decoder may lie in a kernel or in the host's operators, so it is probed rather than read.
    """

    def __init__(self, graph: FloatGraph, interface: HostInterface, trace: Trace) -> None:
        self._interface = interface
        self._outputs = graph.outputs
        makers = {each.output: each for each in graph.operations}
        self._tail = next((each for each in graph.operations if each.detects), None)
        decoded = [part.map for part in self._tail.operands] if self._tail else self._outputs
        layers = [maker for each in decoded if isinstance(maker := makers[each], FloatOperation)]
        self._heads = self._probe(layers, trace)
        self._plain = [each for each in decoded if each not in self._heads]
        if self._tail:
            self._plain += [each for each in self._outputs if each is not self._tail.output]
        self._rng = np.random.default_rng(0)

    def seeds(self, trace: Trace) -> tuple[Maps, Maps]:
        """Those for stored values, and those for values before the activation."""
        stored = {each: self._relative(trace.stored[each]) for each in self._plain}
        found = self._candidates(trace.stored) if self._heads else None
        before = {}
        for made, head in self._heads.items():
            scores = np.full(made.height * made.width, LEAST_SCORE)
            if found:
                np.maximum.at(scores, head.pixels, found[1].max(axis=1)[head.anchors])
            sizes = (head.gain * np.sqrt(scores)).astype(np.float32).reshape(*made.size, 1)
            before[made] = sizes * random_signs(self._rng, trace.before[made].shape)
        return stored, before

    def _relative(self, values: Floats) -> Floats:
        """Each result counts by its relative error."""
        return random_signs(self._rng, values.shape) / np.float32(np.linalg.norm(values) or 1)

    def _candidates(self, stored: Maps) -> Candidates | None:
        if isinstance(self._tail, KernelOperation):
            return self._tail.candidates(*(read_operand(x, stored) for x in self._tail.inputs))
        if size := self._interface.input.picture_size:
            return candidates(self._interface.assemble([stored[x] for x in self._outputs]), size)
        return None

    def _probe(self, layers: Sequence[FloatOperation], trace: Trace) -> dict[FeatureMap, _Head]:
        """The maps on which anchors depend, each anchor on one pixel."""
        usual = self._candidates(trace.stored)
        if usual is None:
            return {}

        def moves(nudges: dict[FloatOperation, np.ndarray]) -> np.ndarray:
            stored = dict(trace.stored)
            for layer, nudge in nudges.items():
                nudged = trace.before[layer.output] + np.float32(_NUDGE) * nudge
                stored[layer.output] = finish(layer, nudged, trace.stored)
            return _distances(usual, self._candidates(stored) or usual) / _NUDGE

        rng, heads = np.random.default_rng(0), {}
        for size in dict.fromkeys(layer.output.size for layer in layers):
            noise = {
                layer: random_signs(rng, trace.before[layer.output].shape)
                for layer in layers
                if layer.output.size == size
            }
            # The pixels are numbered from 1, and each bit of an anchor's number is one probe.
            numbers = np.arange(1, size[0] * size[1] + 1).reshape(*size, 1)
            found = np.zeros(len(usual[0]), np.int64)
            for bit in 1 << np.arange(numbers.size.bit_length()):
                chosen = numbers & bit > 0
                found[moves({layer: x * chosen for layer, x in noise.items()}) > 0] += bit
            anchors = np.flatnonzero(found)
            if not anchors.size or found.max() > numbers.size:
                continue
            for layer, signs in noise.items():
                moved = np.median(moves({layer: signs})[anchors])
                gain = float(moved / np.sqrt(layer.output.channels))
                if gain > 0:
                    heads[layer.output] = _Head(anchors, found[anchors] - 1, gain)
        return heads


def _distances(usual: Candidates, other: Candidates) -> np.ndarray:
    """How far each anchor's box and best score have moved."""
    sides = np.tile(np.abs(usual[0][:, 2:] - usual[0][:, :2]), 2)
    edges = BOX_WEIGHT * (other[0] - usual[0]) / np.maximum(sides, 1)
    scores = [np.clip(each[1].max(axis=1), 1e-30, 1 - 1e-6) for each in (usual, other)]
    first, second = (np.log(each / (1 - each)) for each in scores)
    return np.asarray(np.sqrt(np.square(edges).sum(axis=1) + np.square(second - first)))
