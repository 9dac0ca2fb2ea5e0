"""Whether two float computations of one tensor differ by more than rounding explains."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import onnx

from quadring.detections import COLUMNS, SIDES

_SINGLE_PRECISION = 2e-4
_HALF_PRECISION = 1e-2
_ENOUGH_VALUES = 1 << 15
_LOST_ROWS = 0.02  # a tie between anchors may change this share of a table


@dataclass(frozen=True)
class Difference:
    tensor: str
    got: np.ndarray
    want: np.ndarray
    wrong: np.ndarray | None = None  # None if the shapes differ

    def __str__(self) -> str:
        if self.wrong is None:
            return f"its shape is {list(self.got.shape)}, and should be {list(self.want.shape)}"
        with np.errstate(all="ignore"):
            apart = np.where(self.wrong, np.abs(self.got - self.want), -1)
        at = tuple(map(int, np.unravel_index(apart.argmax(), apart.shape)))
        return (
            f"{self.wrong.sum():,} of {self.wrong.size:,} values differ; "
            f"element {list(at)} is {self.got[at]:.6g}, and should be {self.want[at]:.6g}"
        )


def precision_of(model: onnx.ModelProto) -> float:
    """The relative error that one operator may have. Any float16 in the model sets it."""
    graph, half = model.graph, onnx.TensorProto.FLOAT16
    types = [each.data_type for each in graph.initializer]
    types += [each.type.tensor_type.elem_type for each in graph.input]
    types += [each.i for node in graph.node for each in node.attribute if each.name == "to"]
    return _HALF_PRECISION if half in types else _SINGLE_PRECISION


def typical(values: np.ndarray) -> float:
    """The root mean square of the finite values."""
    some = values.ravel()[:: values.size // _ENOUGH_VALUES | 1]
    finite = some[np.isfinite(some)]
    return float(np.sqrt(np.mean(np.square(finite, dtype=np.float64)))) if finite.size else 0.0


def strays(
    got: np.ndarray,
    want: np.ndarray,
    precision: float,
    slack: float,
    neighbours: Callable[[], Sequence[np.ndarray]] = tuple,
) -> np.ndarray:
    """Marks the elements that differ. A NaN in either marks nothing, since engines vary there.

    Each may be off by `precision` times its own size, plus `slack`.
    `neighbours` gives what slightly different arguments would have made of `got`. Anything between
    those is right too, which matters at a step or a pole.
    """
    with np.errstate(all="ignore"):
        margin = precision * np.where(np.isinf(want), 0, np.abs(want)) + slack
        wrong = np.abs(got - want) > margin
        if wrong.any():
            stack = np.array([got, *neighbours()])
            wrong &= (want < stack.min(axis=0) - margin) | (want > stack.max(axis=0) + margin)
    return wrong


def stray_rows(got: np.ndarray, want: np.ndarray, precision: float) -> np.ndarray:
    """As `strays`, for tables of detections, in which rows that tie may change places."""
    ours, theirs = (table.reshape(-1, COLUMNS) for table in (got, want))
    wrong = np.zeros(theirs.shape, bool)
    scores = theirs[:, SIDES]
    wrong[:, SIDES] = strays(ours[:, SIDES], scores, 10 * precision, slack=1e-6)
    # Which rows hold the lowest score is a matter of chance.
    firm = scores > scores.min() * (1 + 10 * precision) + 1e-6
    apart = np.abs(theirs[:, None, :SIDES] - ours[:, :SIDES]).max(axis=2)
    near = apart <= 10 * precision * typical(theirs[:, :SIDES])
    lost = firm & ~(near & (theirs[:, None, -1] == ours[:, -1])).any(axis=1)
    if lost.sum() > _LOST_ROWS * len(lost):
        wrong[lost] = True
    return wrong.reshape(want.shape)
