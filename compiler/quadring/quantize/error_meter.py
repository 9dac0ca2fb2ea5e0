"""How far a rounded result is from its exact one."""

import numpy as np

from quadring.detections import COLUMNS, SIDES, overlaps

ONE_SURE_BOX = 2.0  # as `detection_distance` weighs it; a few faint ones prove nothing


class ErrorMeter:
    """Relative RMS error over several frames; for detections, the share of them that is lost."""

    def __init__(self, detects: bool) -> None:
        self._detects = detects
        self._losses: list[float] = []
        self._whole = 0.0

    def add(self, got: np.ndarray, want: np.ndarray) -> None:
        if self._detects:
            loss, whole = detection_distance(got, want)
        else:
            loss, whole = (np.square(x, dtype=np.float64).sum() for x in (got - want, want))
        self._losses.append(float(loss))
        self._whole += float(whole)

    @property
    def shares(self) -> np.ndarray:
        """Each frame's loss, relative to all frames together."""
        whole = max(self._whole, ONE_SURE_BOX) if self._detects else self._whole
        return np.array(self._losses) / (whole or 1.0)

    @property
    def error(self) -> float:
        ratio = float(self.shares.sum())
        return ratio if self._detects else float(np.sqrt(ratio))


def detection_distance(got: np.ndarray, want: np.ndarray) -> tuple[float, float]:
    """The loss, and the most that it could be. Confident detections count most.

    Each row of either table pays for its nearest partner of the same class in the other: the
    difference in score, plus its own score times the boxes' lack of overlap.
    """
    ours, theirs = (table.reshape(-1, COLUMNS).astype(np.float64) for table in (got, want))
    apart = 1 - overlaps(ours[:, :SIDES], theirs[:, :SIDES])
    apart[ours[:, -1, None] != theirs[:, -1]] = 1
    differences = np.abs(ours[:, SIDES, None] - theirs[:, SIDES])
    loss = most = 0.0
    for scores, turn in ((ours[:, SIDES], np.asarray), (theirs[:, SIDES], np.transpose)):
        nearest = (turn(differences) + scores[:, None] * turn(apart)).min(axis=1, initial=np.inf)
        loss += float(scores @ np.minimum(nearest, scores))
        most += float(scores @ scores)
    return loss, most
