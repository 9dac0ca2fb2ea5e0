"""From a detector's outputs to its boxes. A head is recognised by shapes and values, not names.

A table has a row for each box: left, top, right and bottom in input pixels, score and class.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

SIDES = 4
COLUMNS = SIDES + 2

LEAST_SCORE = 0.01
MOST_OVERLAP = 0.45
MOST_BOXES = 300

_MOST_CANDIDATES = 3000
_STRIDES = ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32), (4, 8, 16), (16, 32))
_ROUNDING = 0.02  # a quantised probability may stray this far from 0 to 1

Size = tuple[int, int]
Arrays = Sequence[np.ndarray]
Candidates = tuple[np.ndarray, np.ndarray]  # corners [N, 4] and scores [N, classes]


def decode(outputs: Mapping[str, np.ndarray], input_hw: Size) -> np.ndarray | None:
    """The `[K, 6]` table of one frame, best first, or None if the head is of no known kind.

    An end-to-end table is taken as it is. Other heads go through non-maximum suppression.
    """
    arrays = [np.asarray(value, np.float64) for value in outputs.values()]
    if not (arrays and all(each.ndim == 3 and len(each) == 1 and each.size for each in arrays)):
        return None
    arrays = [each[0] for each in arrays]
    if len(arrays) == 1 and _is_table(arrays[0]):
        return arrays[0][np.argsort(-arrays[0][:, 4], kind="stable")]
    for head in _HEADS:
        if candidates := head(arrays, input_hw):
            return _suppress(*candidates)
    return None


def class_count(outputs: Mapping[str, np.ndarray], input_hw: Size) -> int | None:
    """For outputs that `decode` knows. An end-to-end table does not show it."""
    arrays = [np.asarray(value[0], np.float64) for value in outputs.values()]
    if len(arrays) == 1 and _is_table(arrays[0]):
        return None
    return next(found[1].shape[1] for head in _HEADS if (found := head(arrays, input_hw)))


def overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union, of each box with each. Corners may come in either order."""
    a, b = (np.sort(boxes.reshape(-1, 2, 2), axis=1) for boxes in (first, second))
    sides = np.minimum(a[:, None, 1], b[:, 1]) - np.maximum(a[:, None, 0], b[:, 0])
    shared = np.maximum(sides, 0).prod(axis=2)
    areas = [(boxes[:, 1] - boxes[:, 0]).prod(axis=1) for boxes in (a, b)]
    union = areas[0][:, None] + areas[1] - shared
    return np.divide(shared, union, out=np.ones_like(shared), where=union > 0)


def _suppress(corners: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Each anchor offers its best class, and a box hides worse ones of that class."""
    table = np.column_stack([corners, scores.max(axis=1), scores.argmax(axis=1)])
    table = table[table[:, 4] >= LEAST_SCORE]
    table = table[np.argsort(-table[:, 4], kind="stable")[:_MOST_CANDIDATES]]
    kept: list[np.ndarray] = []
    while len(table) and len(kept) < MOST_BOXES:
        best, table = table[0].copy(), table[1:]
        kept.append(best)
        hidden = overlaps(best[:4], table[:, :4])[0] > MOST_OVERLAP
        table = table[~hidden | (table[:, 5] != best[5])]
    return np.array(kept).reshape(-1, 6)


def _are_probabilities(values: np.ndarray) -> bool:
    return bool(values.size and values.min() >= -_ROUNDING and values.max() <= 1 + _ROUNDING)


def _is_table(rows: np.ndarray) -> bool:
    if rows.shape[1] != 6 or not _are_probabilities(rows[:, 4]):
        return False
    return bool(np.all((rows[:, 5] >= 0) & (rows[:, 5] % 1 == 0)))


def _cells(size: Size, stride: int) -> np.ndarray:
    """Each cell's column, row and stride, in raster order."""
    rows, columns = np.indices([-(-side // stride) for side in size]).reshape(2, -1)
    return np.column_stack([columns, rows, np.full(len(rows), stride)])


def _pyramid(size: Size, count: int) -> np.ndarray | None:
    """The cells of the usual levels that have this many between them."""
    grids = (np.concatenate([_cells(size, stride) for stride in each]) for each in _STRIDES)
    return next((grid for grid in grids if len(grid) == count), None)


def _corners(centres: np.ndarray, sides: np.ndarray) -> np.ndarray:
    return np.column_stack([centres - sides / 2, centres + sides / 2])


def _from_cells(offsets: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Offsets are a centre from the cell's corner and the logarithms of the sides, in strides."""
    stride = cells[:, 2:]
    sides = np.exp(np.minimum(offsets[:, 2:4], 20)) * stride
    return _corners((cells[:, :2] + offsets[:, :2]) * stride, sides)


def _anchors_last(arrays: Arrays, size: Size) -> Candidates | None:
    """YOLOv8 and its kin: `[4 + classes, anchors]`, with centres and sides in pixels."""
    rows = arrays[0].T
    if len(arrays) > 1 or _pyramid(size, len(rows)) is None or not _are_probabilities(rows[:, 4:]):
        return None
    return _corners(rows[:, :2], rows[:, 2:4]), rows[:, 4:]


def _with_objectness(arrays: Arrays, size: Size) -> Candidates | None:
    """YOLOX and YOLOv5: `[anchors, 5 + classes]`, with boxes in pixels or still as offsets."""
    rows = arrays[0]
    if len(arrays) > 1 or rows.shape[1] < 6 or not _are_probabilities(rows[:, 4:]):
        return None
    scores, cells = rows[:, 4:5] * rows[:, 5:], _pyramid(size, len(rows))
    if np.median(rows[:, 0]) > size[1] / 4:
        known = cells is not None or _pyramid(size, len(rows) // 3) is not None
        return (_corners(rows[:, :2], rows[:, 2:4]), scores) if known else None
    return None if cells is None else (_from_cells(rows, cells), scores)


def _level_by_level(arrays: Arrays, size: Size) -> Candidates | None:
    """YuNet: for each level, class scores, objectness and offsets, and perhaps landmarks."""
    strides = {len(_cells(size, stride)): stride for stride in (128, 64, 32, 16, 8, 4)}
    corners, scores = [], []
    for count in dict.fromkeys(map(len, arrays)):
        level = [each for each in arrays if len(each) == count]
        factors = [each for each in level if each.shape[1] == 1 and _are_probabilities(each)]
        offsets = [each for each in level if each.shape[1] == 4]
        if count not in strides or (len(factors), len(offsets)) != (2, 1):
            return None
        corners.append(_from_cells(offsets[0], _cells(size, strides[count])))
        scores.append(np.sqrt(np.prod(np.clip(factors, 0, 1), axis=0)))
    return (np.concatenate(corners), np.concatenate(scores)) if corners else None


def _scores_and_corners(arrays: Arrays, size: Size) -> Candidates | None:
    """SSD and UltraFace: a softmax whose first class is the background, and decoded corners."""
    if len(arrays) != 2 or len(arrays[0]) != len(arrays[1]):
        return None
    for scores, corners in (arrays, arrays[::-1]):
        is_softmax = _are_probabilities(scores) and np.allclose(scores.sum(axis=1), 1, atol=0.05)
        are_corners = corners.shape[1] == 4 and np.mean(corners[:, 2:] > corners[:, :2]) > 0.99
        if is_softmax and scores.shape[1] > 1 and are_corners:
            in_fractions = np.median(corners[:, 2:]) < 2
            return corners * (np.tile(size[::-1], 2) if in_fractions else 1), scores[:, 1:]
    return None


_HEADS: tuple[Callable[[Arrays, Size], Candidates | None], ...] = (
    _level_by_level,
    _scores_and_corners,
    _anchors_last,
    _with_objectness,
)
