"""The end-to-end tail on real numbers, and how it is quantised."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from quadring.detections import SIDES, Candidates
from quadring.kernels.protocol import KernelOperation
from quadring.kernels.tail.integer import Level, TopK
from quadring.onnx_import.graph import FeatureMap
from quadring.quantize.graph import Coding, Tensor
from quadring.spec.machine import TABLE_SEGMENTS

LOGIT_REACH = 16.0  # beyond this a score is 0 or 1, to seven places


@dataclass(frozen=True)
class Anchors:
    """Those of one level of the head. A pixel's anchor is at `origin + step * pixel`."""

    origin: float
    step: float


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -logits))


def _every_anchor(
    levels: Sequence[Anchors], maps: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Corners and logits."""
    corners = []
    for level, distances in zip(levels, maps[::2], strict=True):
        y, x = level.origin + level.step * np.indices(distances.shape[:2])
        outwards = np.array([-1, -1, 1, 1])
        corners.append((np.stack([x, y, x, y], 2) + distances * outwards).reshape(-1, SIDES))
    classes = maps[1].shape[2]
    logits = np.concatenate([each.reshape(-1, classes) for each in maps[1::2]])
    return np.concatenate(corners), logits


def detect(
    levels: Sequence[Anchors], maps: Sequence[np.ndarray], keep: int, rows: int
) -> np.ndarray:
    """The kernel's float meaning: `[rows, 1, 6]` from each level's distances and logits in turn."""
    corners, logits = _every_anchor(levels, maps)
    classes = logits.shape[1]
    anchors = np.argsort(-logits.max(axis=1), kind="stable")[:keep]
    candidates = logits[anchors].ravel()
    pairs = np.argsort(-candidates, kind="stable")[:rows]
    boxes = corners[anchors[pairs // classes]]
    table = np.column_stack([boxes, sigmoid(candidates[pairs]), pairs % classes])
    return table[:, None].astype(np.float32)


@dataclass(frozen=True, eq=False)
class RealTail(KernelOperation):
    """Each row of the output is left, top, right, bottom, score and class.

    Its inputs are each level's distances from anchor to box edges, then its class logits.
    """

    levels: tuple[Anchors, ...]
    keep: int

    detects: ClassVar[bool] = True

    @property
    def pitch(self) -> float:
        """Every anchor's coordinates are multiples of this."""
        return min(level.step for level in self.levels) / 2

    @property
    def _boxes(self) -> list[FeatureMap]:
        return [part.map for part in self.operands[::2]]

    @property
    def _classes(self) -> list[FeatureMap]:
        return [part.map for part in self.operands[1::2]]

    def compute(self, *inputs: np.ndarray) -> np.ndarray:
        return detect(self.levels, inputs, self.keep, self.output.height)

    def candidates(self, *inputs: np.ndarray) -> Candidates:
        corners, logits = _every_anchor(self.levels, inputs)
        return corners, sigmoid(logits)

    def codings(self, reach: Callable[[FeatureMap], float]) -> dict[FeatureMap, Coding]:
        """One scale for all boxes, on which every anchor lies exactly, and one for all logits."""
        farthest = max(
            level.origin + level.step * max(each.size) + reach(each)
            for level, each in zip(self.levels, self._boxes, strict=True)
        )
        unit = self.pitch / max(1, 32767 * self.pitch // farthest)
        logit_scale = min(LOGIT_REACH, max(map(reach, self._classes))) / 32767
        codings: dict[FeatureMap, Coding] = dict.fromkeys(self._boxes, (unit, 0, 16))
        codings |= dict.fromkeys(self._classes, (logit_scale, 0, 16))
        return codings | {self.output: ([unit] * SIDES + [1 / 32767, 1.0], 0, 16)}

    def quantize(
        self, tensors: Mapping[FeatureMap, Tensor], name: str, nodes: tuple[int, ...]
    ) -> TopK:
        output = tensors[self.output]
        unit, score_scale = float(output.scale[0]), float(output.scale[SIDES])
        levels = tuple(
            Level(tensors[boxes], tensors[classes], round(at.origin / unit), round(at.step / unit))
            for at, boxes, classes in zip(self.levels, self._boxes, self._classes, strict=True)
        )
        logits = levels[0].classes.scale[0] * np.linspace(-32768, 32768, TABLE_SEGMENTS + 1)
        table = np.rint(sigmoid(logits) / score_scale).astype(np.int64)
        return TopK(name, levels, self.keep, table, output, nodes)
