"""The end-to-end tail in the integer graph, and its meaning there."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from quadring.kernels.protocol import KernelLayer
from quadring.kernels.tail.uops import lower_tail
from quadring.lower import Operation, Stored
from quadring.quantize.graph import Segment, Tensor
from quadring.spec.arithmetic import Integers, interpolate


@dataclass(frozen=True)
class Level:
    """One resolution of a detector's head. Both tensors have 16 bits and zero points of 0.

    `boxes` holds the distances from a pixel's anchor to the left, top, right and bottom edges.
    The anchor of pixel `(y, x)` is at `origin + step * (y, x)`, in the same units.
    """

    boxes: Tensor
    classes: Tensor
    origin: int
    step: int


@dataclass(frozen=True, eq=False)
class TopK(KernelLayer):
    """The end-to-end tail: the `keep` best anchors, then the best (anchor, class) pairs of those.

    All levels share one scale for boxes and one for class logits. `output` has 16 bits, a row for
    each pair, a width of 1 and six channels: left, top, right, bottom, score and class. The score
    is the logit looked up in the 257 knots of `table`.
    """

    name: str
    levels: tuple[Level, ...]
    keep: int
    table: Integers
    output: Tensor
    nodes: tuple[int, ...] = ()

    @property
    def operands(self) -> tuple[Segment, ...]:
        return tuple(Segment.whole(t) for each in self.levels for t in (each.boxes, each.classes))

    def run(self, values: Mapping[str, Integers]) -> Integers:
        return select(self, values)

    def lower(self, stored: Mapping[Tensor, Stored]) -> list[Operation]:
        return lower_tail(self, stored)

    def faults(self) -> list[str]:
        output, logit_scale = self.output, self.levels[0].classes.scale[0]
        rules = {
            "an operand is not 16 bits with a zero point of 0": all(
                each.tensor.bits == 16 and not each.tensor.zero_point.any()
                for each in self.operands
            ),
            "its levels do not share their scales": all(
                np.array_equal(level.boxes.scale, output.scale[:4])
                and np.all(level.classes.scale == logit_scale)
                for level in self.levels
            ),
            "an anchor point lies outside 15 bits": all(
                0 <= value < 1 << 15 for each in self.levels for value in (each.origin, each.step)
            ),
            "its output is not a table": (output.channels, output.width, output.bits) == (6, 1, 16),
            "its scores do not fit 257 knots of 16 bits": (
                self.table.shape == (257,) and np.abs(self.table).max() <= 32767
            ),
        }
        return [fault for fault, holds in rules.items() if not holds]


def _corners(level: Level, distances: Integers) -> Integers:
    y, x = level.origin + level.step * np.indices(distances.shape[:2])
    corners = np.stack([x, y, x, y], axis=2) + distances * [-1, -1, 1, 1]
    return np.clip(corners, -(2**15), 2**15 - 1).reshape(-1, 4).astype(np.int64)


def select(layer: TopK, values: Mapping[str, Integers]) -> Integers:
    """As two ONNX TopK nodes do it: ties go to the lower index. Rows left unfilled are zero."""
    boxes = np.concatenate([_corners(level, values[level.boxes.name]) for level in layer.levels])
    classes = layer.levels[0].classes.channels
    logits = np.concatenate([values[n.classes.name].reshape(-1, classes) for n in layer.levels])

    anchors = np.argsort(-logits.max(axis=1), kind="stable")[: layer.keep]
    candidates = logits[anchors].reshape(-1)
    pairs = np.argsort(-candidates, kind="stable")[: layer.output.height]
    scores = interpolate(layer.table, candidates[pairs])

    rows = np.zeros((layer.output.height, 1, 6), np.int64)
    rows[: len(pairs), 0] = np.column_stack(
        [boxes[anchors[pairs // classes]], scores, pairs % classes]
    )
    return rows
