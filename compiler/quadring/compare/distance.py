"""How far one of the bundle's outputs is from the file's, on one input."""

from typing import NamedTuple

import numpy as np

from quadring.detections import overlaps
from quadring.evaluate.heads import is_end_to_end


class Distance(NamedTuple):
    cosine: float
    relative_error: float
    is_finite: bool = True
    is_paired: bool = False


def distance(got: np.ndarray, want: np.ndarray) -> Distance:
    """Two outputs of zeros are equal. Zeros, NaN or infinity in only one make them unrelated."""
    got, want = np.asarray(got, np.float64), np.asarray(want, np.float64)
    finite = np.isfinite(got) & np.isfinite(want)
    if not np.array_equal(got[~finite], want[~finite], equal_nan=True):
        return Distance(0.0, 1.0, is_finite=False)
    is_paired = bool(finite.all()) and is_end_to_end(want)
    if is_paired:
        scores = want[0, :, 4:5]
        got, want = (scores * each for each in (got[0, partners(got[0], want[0])], want[0]))
    else:
        got, want = got[finite], want[finite]
    ours, theirs, apart = (float(np.linalg.norm(each)) for each in (got, want, got - want))
    if ours and theirs:
        cosine, error = min(float(np.vdot(got, want)) / ours / theirs, 1.0), apart / theirs
    else:
        cosine, error = (0.0, 1.0) if apart else (1.0, 0.0)
    return Distance(cosine, error, bool(finite.all()), is_paired)


def partners(got: np.ndarray, want: np.ndarray) -> np.ndarray:
    """For each detection in `want`, best first, the free one in `got` that is most like it.

    `got` must have as many rows. Overlap counts most, then the class, and then the score.
    """
    likeness = overlaps(want[:, :4], got[:, :4]) + 0.5 * (want[:, 5, None] == got[:, 5])
    likeness -= 0.25 * np.abs(want[:, 4, None] - got[:, 4])
    chosen = np.zeros(len(want), int)
    for row, candidates in enumerate(likeness):
        chosen[row] = candidates.argmax()
        likeness[:, chosen[row]] = -np.inf
    return chosen
