"""Figures that suit a kind of model: whether the bundle decides as the file does.

The kind is read from the shapes and values of the file's outputs.
"""

from collections.abc import Mapping
from typing import Protocol

import numpy as np

from quadring.detections import Size, overlaps
from quadring.evaluate.heads import Found, find
from quadring.evaluate.metrics import CONFIDENT_SCORE, agreement, percent
from quadring.quantize.inputs import ModelInput

Outputs = Mapping[str, np.ndarray]
Figures = dict[str, float | int | None]

SURE = 0.5  # the probability above which a classifier counts as sure
_LEAST_MASK_SIDE = 4


class Judge(Protocol):
    kind: str
    output: str | None  # None if it reads them all

    def add(self, got: Outputs, want: Outputs) -> str:
        """Takes one input's outputs, and says in a few words how they differ, if they do."""

    def figures(self) -> Figures: ...


def judges_for(outputs: Outputs, model_input: ModelInput) -> list[Judge]:
    size = model_input.picture_size
    if size and find(outputs, size):
        return [DetectionJudge(size)]
    judges: list[Judge] = []
    for name, value in outputs.items():
        if 1 < value.size == max(value.shape) and value.dtype.kind == "f":
            judges.append(ClassJudge(name))
        elif size and (axis := _class_axis(value, size, alone=len(outputs) == 1)) is not None:
            judges.append(MaskJudge(name, axis))
    return judges


class ClassJudge:
    kind = "classifier"

    def __init__(self, output: str) -> None:
        self.output: str | None = output
        self._name = output
        self._inputs = self._same = self._sure = self._same_when_sure = 0

    def add(self, got: Outputs, want: Outputs) -> str:
        scores = want[self._name].ravel().astype(np.float64)
        ours, theirs = int(got[self._name].argmax()), int(scores.argmax())
        confidence = _probabilities(scores)[theirs]
        self._inputs += 1
        self._same += ours == theirs
        if confidence > SURE:
            self._sure += 1
            self._same_when_sure += ours == theirs
        return "" if ours == theirs else f"class {ours}; float has {theirs}, {confidence:.0%} sure"

    def figures(self) -> Figures:
        return {
            "top1_agreement": percent(self._same, self._inputs),
            "sure_inputs": self._sure,
            "sure_top1_agreement": percent(self._same_when_sure, self._sure),
        }


def _probabilities(scores: np.ndarray) -> np.ndarray:
    """Scores that do not add up to 1, give or take their rounding, are taken for logits."""
    if scores.min() >= 0 and abs(scores.sum() - 1) < 0.1:
        return scores
    with np.errstate(invalid="ignore"):
        powers = np.exp(scores - scores.max())
    return powers / powers.sum()


def _class_axis(value: np.ndarray, size: Size, alone: bool) -> int | None:
    """Where the classes are, if the rest maps the picture. A lone output may be a coarser map."""
    for axis in {3: (0,), 4: (1, 3)}.get(value.ndim, ()):
        rows, columns = np.delete(value.shape, axis)[-2:]
        stride = round(size[0] / rows)
        if len(value) == 1 and min(rows, columns) >= _LEAST_MASK_SIDE and stride:
            covers = abs(size[0] / stride - rows) < 1 and abs(size[1] / stride - columns) < 1
            if covers and (alone or stride == 1):
                return axis
    return None


class MaskJudge:
    kind = "segmentation"

    def __init__(self, output: str, axis: int) -> None:
        self.output: str | None = output
        self._name, self._axis = output, axis
        self._inputs, self._overlap, self._same = 0, 0.0, 0.0

    def add(self, got: Outputs, want: Outputs) -> str:
        ours, theirs = got[self._name], want[self._name]
        if theirs.shape[self._axis] > 1:
            ours, theirs = ours.argmax(self._axis), theirs.argmax(self._axis)
            classes = np.union1d(ours, theirs)
        elif theirs.dtype.kind != "f":  # the model has chosen the classes itself
            classes = np.union1d(ours, theirs)
        else:
            threshold = 0.5 if theirs.min() >= 0 and theirs.max() <= 1 else 0.0
            ours, theirs, classes = ours > threshold, theirs > threshold, np.array([True])
        overlap = float(np.mean([_overlap(ours == each, theirs == each) for each in classes]))
        self._inputs += 1
        self._overlap += overlap
        self._same += float(np.mean(ours == theirs))
        return f"masks overlap by {overlap:.1%}"

    def figures(self) -> Figures:
        return {
            "mask_overlap": percent(self._overlap, self._inputs),
            "pixel_agreement": percent(self._same, self._inputs),
        }


def _overlap(first: np.ndarray, second: np.ndarray) -> float:
    """Intersection over union. Two empty masks are equal."""
    union = np.count_nonzero(first | second)
    return np.count_nonzero(first & second) / union if union else 1.0


class DetectionJudge:
    kind = "detector"
    output: str | None = None

    def __init__(self, size: Size) -> None:
        self._size = size
        self._ours: list[np.ndarray] = []
        self._theirs: list[np.ndarray] = []
        self._has_masks, self._mask_overlap = False, 0.0

    def add(self, got: Outputs, want: Outputs) -> str:
        # Outputs that are so wrong that they no longer look like a head have found nothing.
        nothing = Found(np.zeros((0, 6)), 0.0, None)
        ours, theirs = (find(each, self._size) or nothing for each in (got, want))
        confident = np.flatnonzero(theirs.table[:, 4] > CONFIDENT_SCORE)
        self._ours.append(ours.table.astype(np.float32))
        self._theirs.append(theirs.table[confident].astype(np.float32))
        if theirs.weights is not None:
            self._has_masks = True
            self._mask_overlap += sum(
                self._mask_match(ours, theirs, row) for row in confident.tolist()
            )
        count = np.count_nonzero(ours.table[:, 4] > CONFIDENT_SCORE)
        return f"{count} confident boxes; float has {len(confident)}"

    def _mask_match(self, ours: Found, theirs: Found, row: int) -> float:
        """The overlap with the mask of the best box of its class that half covers it, or 0."""
        fits = overlaps(theirs.table[row, :4], ours.table[:, :4])[0] >= 0.5
        rows = np.flatnonzero(fits & (ours.table[:, 5] == theirs.table[row, 5]))
        if ours.weights is None or not len(rows):
            return 0.0
        return _overlap(self._mask(ours, rows[0]), self._mask(theirs, row))

    def _mask(self, found: Found, row: int) -> np.ndarray:
        assert found.weights is not None and found.prototypes is not None
        mask = np.tensordot(found.weights[row], found.prototypes, 1) > 0
        y, x = (np.indices(mask.shape) + 0.5) * np.divide(self._size, mask.shape)[:, None, None]
        left, top, right, bottom = found.table[row, :4]
        return mask & (left <= x) & (x < right) & (top <= y) & (y < bottom)

    def figures(self) -> Figures:
        boxes = sum(map(len, self._theirs))
        figures: Figures = {"agreement": agreement(self._theirs, self._ours), "float_boxes": boxes}
        if self._has_masks:
            figures["mask_overlap"] = percent(self._mask_overlap, boxes)
        return figures
