"""Recognises a detector's end-to-end tail: box decoding and a two-stage top-k."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from quadring.detections import COLUMNS, SIDES
from quadring.kernels.protocol import Kernel, Match, Operand, Storage
from quadring.kernels.region import Arrays, Region, walk_back
from quadring.kernels.tail.real import LOGIT_REACH, Anchors, RealTail, sigmoid
from quadring.onnx_import.graph import FeatureMap, Part, Parts
from quadring.onnx_import.source import FLOAT_TYPES, Node, SourceGraph
from quadring.onnx_import.translation import Translation, require
from quadring.onnx_import.views import View, select_channels
from quadring.spec.kernels import MAX_ANCHORS, MAX_CLASSES, MAX_KEPT

_MISMATCH = (
    "it does not decode box distances and keep the best anchor points, then the best classes"
)
_RAISED = 4.0  # a logit that stands out from zeros


class TailKernel(Kernel):
    title, start = "end-to-end tail", "TopK"

    def match(self, source: SourceGraph, node: Node) -> Match | None:
        """The outline runs from layers' outputs, through TopK, to the first `[1, K, 6]` after."""
        follows = set(node.outputs)
        for last in source.nodes:
            if follows.isdisjoint(last.reads):
                continue
            follows.update(last.outputs)
            if _joins_table(source, last):
                nodes, roots = walk_back(source, last.outputs, lambda n: not _ends_layer(source, n))
                if all(len(source.shapes.get(root, ())) == 4 for root in roots):
                    outline = _Outline(source, nodes, roots, node)
                    return Match(self.title, nodes, outline.translate, ends_graph=True, blamed=node)
        return None


find_tail = TailKernel().match  # `quadring.whitelist` loads it by name


def _joins_table(source: SourceGraph, node: Node) -> bool:
    shape = source.shapes.get(node.output, ())
    is_table = len(shape) == 3 and (shape[0], shape[2]) == (1, COLUMNS)
    return is_table and node.op == "Concat" and source.types.get(node.output) in FLOAT_TYPES


def _ends_layer(source: SourceGraph, node: Node) -> bool:
    if node.op == "Add" and len(variables := source.variables(node)) == 1:
        producer = source.producers.get(variables[0])
        return producer is not None and producer.op == "Conv"  # a bias of its own
    return node.op in ("Conv", "BatchNormalization", "DequantizeLinear")


class _Channels(NamedTuple):
    """Consecutive channels of one of the region's inputs."""

    root: str
    first: int
    stop: int

    def of(self, inputs: Arrays) -> np.ndarray:
        """A `[height, width, channels]` view, through which the inputs can be changed."""
        return inputs[self.root][0, self.first : self.stop].transpose(1, 2, 0)

    def parts(self, translation: Translation) -> Parts:
        whole = translation.feature_map(self.root).parts
        return select_channels(whole, range(self.first, self.stop))


@dataclass(frozen=True)
class _Outline:
    source: SourceGraph
    nodes: tuple[Node, ...]
    roots: tuple[str, ...]
    top_k: Node  # the first

    @property
    def _output(self) -> str:
        return self.nodes[-1].output

    @property
    def _ranking(self) -> str:
        return str(self.top_k.proto.output[1])

    def translate(self, translation: Translation) -> View:
        source = self.source
        require(self._ranking in source.shapes, "its K is not a constant")
        keep, rows = math.prod(source.shapes[self._ranking]), source.shapes[self._output][1]
        require(0 < min(keep, rows) <= max(keep, rows) <= MAX_KEPT, f"K is 1 to {MAX_KEPT}")
        for root in self.roots:
            translation.feature_map(root)
        region = Region(source, self.nodes, self.roots, [self._ranking, self._output])

        boxes, classes = self._sort_channels(region)
        require(len({each.stop - each.first for each in classes}) == 1, _MISMATCH)
        anchors = sum(math.prod(region.shapes[each.root][2:]) for each in classes)
        require(anchors <= MAX_ANCHORS, f"there are at most {MAX_ANCHORS} anchor points")
        count = classes[0].stop - classes[0].first
        require(count <= MAX_CLASSES, f"there are at most {MAX_CLASSES} classes")

        levels, channels, operands = [], [], []
        for logits in classes:
            distances, origin, step, gain = self._geometry(region, logits, boxes)
            levels.append(Anchors(origin, step))
            operands += [
                Operand("boxes", distances.parts(translation), Storage.CUSTOM, gain),
                Operand("classes", logits.parts(translation), Storage.CUSTOM, reach=LOGIT_REACH),
            ]
            channels += [distances, logits]

        table = FeatureMap(self._output, COLUMNS, rows, 1)
        others = tuple(node for node in self.nodes if node is not self.top_k)
        operation = RealTail(self.top_k, table, others, tuple(operands), tuple(levels), keep)
        self._confirm(region, operation, channels)
        grid = np.array([(level.origin, level.step) for level in levels]) / operation.pitch
        require(
            grid.min() >= 0 and grid.max() < 1 << 15 and np.allclose(grid, np.rint(grid)),
            "its anchor points do not lie on one grid",
        )
        translation.operations.append(operation)
        order = np.arange(COLUMNS * rows).reshape(1, COLUMNS, rows).swapaxes(1, 2)
        return View((Part.whole(table),), order.shape, order)

    def _sort_channels(self, region: Region) -> tuple[list[_Channels], list[_Channels]]:
        """Distances, and class logits in the order of their anchors. One input may hold both."""
        boxes, first_anchors = [], {}
        for root, shape in region.shapes.items():
            first, last = (self._winner(region, root, channel) for channel in (0, -1))
            if first is None:
                require(shape[1] == SIDES if last is None else shape[1] > SIDES, _MISMATCH)
                boxes.append(_Channels(root, 0, SIDES))
            if last is not None:
                first_anchors[_Channels(root, SIDES if first is None else 0, shape[1])] = last
        return boxes, sorted(first_anchors, key=first_anchors.__getitem__)

    def _winner(self, region: Region, root: str, channel: int) -> int | None:
        """The anchor that wins when this channel's first pixel is raised, if it is a logit."""
        inputs = region.filled(0)
        inputs[root][0, channel, 0, 0] = _RAISED
        result = region.run(inputs)
        scored = np.isclose(result[self._output][0, 0, SIDES], sigmoid(np.array(_RAISED)))
        return int(result[self._ranking].flat[0]) if scored else None

    def _geometry(
        self, region: Region, logits: _Channels, boxes: Sequence[_Channels]
    ) -> tuple[_Channels, float, float, float]:
        """The distances that go with these logits, and their level's origin, step and gain."""

        def best_box(pixel: tuple[int, int], distances: _Channels | None = None) -> list[float]:
            inputs = region.filled(0)
            logits.of(inputs)[pixel] = _RAISED
            if distances:
                distances.of(inputs)[:] = 1
            return region.run(inputs)[self._output][0, 0, :SIDES].tolist()

        size = region.shapes[logits.root][2:]
        origin = best_box((0, 0))[0]
        gains = {
            each: origin - best_box((0, 0), each)[0]
            for each in boxes
            if region.shapes[each.root][2:] == size
        }
        require(gains and max(gains.values()) > 0, _MISMATCH)
        distances = max(gains, key=gains.__getitem__)
        far = max(best_box((size[0] - 1, size[1] - 1)))
        step = (far - origin) / (max(size) - 1) if max(size) > 1 else gains[distances]
        require(step > 0, _MISMATCH)
        return distances, origin, step, gains[distances]

    def _confirm(self, region: Region, tail: RealTail, channels: Sequence[_Channels]) -> None:
        """Once with a spread of scores, and once with low ones that nearly all tie."""
        rng = np.random.default_rng(0)
        for mean, spread, steps in ((-2, 1.5, 16), (-7, 0.5, 1)):
            inputs = region.filled(0)
            maps = [each.of(inputs) for each in channels]
            for distances, logits in zip(maps[::2], maps[1::2], strict=True):
                distances[:] = rng.normal(0, max(distances.shape), distances.shape)
                logits[:] = np.rint(rng.normal(mean, spread, logits.shape) * steps) / steps
            (actual,) = region.run(inputs)[self._output]
            scaled = (each.gain * values for each, values in zip(tail.inputs, maps, strict=True))
            kernel = tail.compute(*scaled)[:, 0]
            tolerance = [1e-3 * tail.levels[0].step] * SIDES + [1e-5, 0]
            require(kernel.shape == actual.shape, _MISMATCH)
            require(np.all(np.abs(actual - kernel) <= tolerance + 1e-5 * np.abs(kernel)), _MISMATCH)
