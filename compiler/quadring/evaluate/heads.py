"""A detector's boxes, also where its head predicts masks, as YOLO's segmentation models do."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from quadring.detections import COLUMNS, Size, candidates, class_count, decode, score_floor


class Found(NamedTuple):
    """One frame's detections. A mask is where its `weights` make the `prototypes` positive."""

    table: np.ndarray
    score_floor: float
    classes: int | None  # an end-to-end table does not show how many there are
    weights: np.ndarray | None = None
    prototypes: np.ndarray | None = None


def is_end_to_end(output: np.ndarray) -> bool:
    """Whether it has rows of a box, a score and a class, best first, and perhaps more columns."""
    if output.ndim != 3 or len(output) != 1 or not output.size or output.shape[2] < COLUMNS:
        return False
    scores, labels = output[0, :, 4], output[0, :, 5]
    ranked = 0 < scores[0] <= 1 and scores[-1] >= 0 and np.all(scores[1:] <= scores[:-1])
    return bool(ranked and np.all((labels >= 0) & (labels == np.floor(labels))))


def find(outputs: Mapping[str, np.ndarray], size: Size) -> Found | None:
    """None if the head is of no known kind."""
    arrays = sorted(outputs.values(), key=np.ndim)
    if [each.ndim for each in arrays] == [3, 4]:
        return _with_masks(*arrays, size=size)
    table = decode(outputs, size)
    if table is None:
        return None
    return Found(table, score_floor(outputs, size), class_count(outputs, size))


def _with_masks(head: np.ndarray, prototypes: np.ndarray, *, size: Size) -> Found | None:
    """The head is that of a detector, with a weight for each prototype after its own values."""
    count = prototypes.shape[1]
    if head.shape[2] == COLUMNS + count and (found := find({"": head[..., :COLUMNS]}, size)):
        rows = head[0, np.argsort(-head[0, :, 4], kind="stable")]
        weights = rows[:, COLUMNS:] if found.classes is None else None
    elif head.shape[1] > 4 + count and (found := find({"": head[:, :-count]}, size)):
        every = candidates({"": head[:, :-count]}, size)
        assert every is not None  # `find` has just read it
        anchors = [np.abs(every[0] - row[:4]).sum(axis=1).argmin() for row in found.table]
        weights = head[0, -count:].T[anchors]
    else:
        return None
    return found._replace(weights=weights, prototypes=prototypes[0])
