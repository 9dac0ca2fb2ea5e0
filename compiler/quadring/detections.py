"""From a detector's outputs to its boxes. A head is recognised by shapes and values, not names.

A table has a row for each box: left, top, right and bottom in input pixels, score and class.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

SIDES = 4
COLUMNS = SIDES + 2

LEAST_SCORE = 0.01
MOST_OVERLAP = 0.45
MOST_OVERLAP_OF_PAIRS = 0.7  # which leaves a head that was trained for a top-k nearly alone
MOST_BOXES = 300

_MOST_CANDIDATES = 3000
_STRIDES = ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32), (4, 8, 16), (16, 32))
_ROUNDING = 0.02  # a quantised probability may stray this far from 0 to 1
_BACKGROUND_LOGIT = -2.0
_DRIFT = 1 / 8  # of the input's side
_LEAST_DISTANCE = 0.5  # in strides, from a typical anchor to its box's edge
_BINS = 16

Size = tuple[int, int]
Arrays = Sequence[np.ndarray]
Candidates = tuple[np.ndarray, np.ndarray]  # corners [N, 4] and scores [N, classes]
Head = Callable[[Arrays, Size], Candidates | None]


def decode(outputs: Mapping[str, np.ndarray], input_hw: Size) -> np.ndarray | None:
    """The `[K, 6]` table of one frame, best first, or None if the head is of no known kind.

    An end-to-end table is taken as it is. Other heads go through non-maximum suppression.
    """
    arrays = _frame(outputs)
    if len(arrays) == 1 and _is_table(arrays[0]):
        return arrays[0][np.argsort(-arrays[0][:, 4], kind="stable")]
    if found := _read(_TOP_K_HEADS, arrays, input_hw):
        return _suppress(_best_pairs(*found), MOST_OVERLAP_OF_PAIRS)
    if found := _read(_HEADS, arrays, input_hw):
        return _suppress(_best_classes(*found), MOST_OVERLAP)
    return None


def class_count(outputs: Mapping[str, np.ndarray], input_hw: Size) -> int | None:
    """For outputs that `decode` knows. An end-to-end table does not show it."""
    found = candidates(outputs, input_hw)
    return found[1].shape[1] if found else None


def score_floor(outputs: Mapping[str, np.ndarray], input_hw: Size) -> float:
    """The score below which `decode` leaves boxes out."""
    is_top_k = _read(_TOP_K_HEADS, _frame(outputs), input_hw)
    return LEAST_SCORE if not is_top_k and candidates(outputs, input_hw) else 0.0


def candidates(outputs: Mapping[str, np.ndarray], input_hw: Size) -> Candidates | None:
    """Every anchor's box and scores, or None if the head is a table or of no known kind."""
    return _read(_TOP_K_HEADS + _HEADS, _frame(outputs), input_hw)


def overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union, of each box with each. Corners may come in either order."""
    return _overlaps(_edges(first)[:, :, None], _edges(second))


def _edges(boxes: np.ndarray) -> np.ndarray:
    """`[5, N]`: left, top, right, bottom and area."""
    low, high = np.sort(boxes.reshape(-1, 2, 2), axis=1).transpose(1, 2, 0)
    return np.array([*low, *high, np.prod(high - low, axis=0)])


def _overlaps(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    width = np.maximum(np.minimum(a[2], b[2]) - np.maximum(a[0], b[0]), 0)
    shared = width * np.maximum(np.minimum(a[3], b[3]) - np.maximum(a[1], b[1]), 0)
    union = a[4] + b[4] - shared
    return np.divide(shared, union, out=np.ones_like(shared), where=union > 0)


def _frame(outputs: Mapping[str, np.ndarray]) -> Arrays:
    """The outputs without their batch axis, or none if one of them lacks it."""
    arrays = [np.asarray(value, np.float64) for value in outputs.values()]
    if all(each.ndim > 1 and len(each) == 1 and each.size for each in arrays):
        return [each[0] for each in arrays]
    return []


def _read(heads: Sequence[Head], arrays: Arrays, size: Size) -> Candidates | None:
    if arrays and all(each.ndim == 3 for each in arrays):
        arrays = _join_levels(arrays)
    if not arrays or any(each.ndim != 2 for each in arrays):
        return None
    if len(arrays) == 1 and _is_table(arrays[0]):
        return None
    return next(filter(None, (head(arrays, size) for head in heads)), None)


def _best_classes(corners: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Each anchor offers its best class."""
    table = np.column_stack([corners, scores.max(axis=1), scores.argmax(axis=1)])
    return table[table[:, 4] >= LEAST_SCORE]


def _best_pairs(corners: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """As in a top-k tail, an anchor may offer several classes, and no score is too low."""
    floor = np.sort(scores.max(axis=1))[-MOST_BOXES:][0]
    anchors, classes = np.nonzero((scores >= floor) & (scores > 0))
    return np.column_stack([corners[anchors], scores[anchors, classes], classes])


def _suppress(table: np.ndarray, most_overlap: float) -> np.ndarray:
    """A box hides worse ones of its class."""
    table = table[np.argsort(-table[:, 4], kind="stable")[:_MOST_CANDIDATES]]
    edges, shown = _edges(table[:, :4]), np.ones(len(table), bool)
    kept: list[int] = []
    while shown.any() and len(kept) < MOST_BOXES:
        kept.append(best := int(shown.argmax()))
        hidden = _overlaps(edges[:, best], edges) > most_overlap
        shown &= ~hidden | (table[:, 5] != table[best, 5])
        shown[best] = False
    return table[kept]


def _are_probabilities(values: np.ndarray) -> bool:
    return bool(values.size and values.min() >= -_ROUNDING and values.max() <= 1 + _ROUNDING)


def _is_table(rows: np.ndarray) -> bool:
    if rows.shape[1:] != (COLUMNS,) or not _are_probabilities(rows[:, 4]):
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


def _from_distances(distances: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Distances run from the cell's centre to the box's edges, in strides."""
    return np.asarray((np.tile(cells[:, :2] + 0.5, 2) + distances * [-1, -1, 1, 1]) * cells[:, 2:])


def _drift(corners: np.ndarray, cells: np.ndarray) -> float:
    """How far a typical box's centre is from its cell's. A wrong reading of the boxes drifts."""
    centres = (corners[:, :2] + corners[:, 2:]) / 2
    return float(np.median(np.abs(centres - (cells[:, :2] + 0.5) * cells[:, 2:]).max(axis=1)))


def _in_pixels(boxes: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Ultralytics gives centres and sides, but corners from a head that is meant for a top-k."""
    readings = _corners(boxes[:, :2], boxes[:, 2:]), boxes
    return min(readings, key=lambda corners: _drift(corners, cells))


def _as_scores(values: np.ndarray) -> np.ndarray | None:
    """Probabilities as they are. Logits show themselves by being mostly background."""
    if _are_probabilities(values):
        return values
    is_logits = np.median(values.max(axis=1)) < _BACKGROUND_LOGIT
    return 1 / (1 + np.exp(np.minimum(-values, 100))) if is_logits else None


def _anchors_last(arrays: Arrays, size: Size) -> Candidates | None:
    """YOLOv8 and its kin: `[4 + classes, anchors]`, with centres and sides in pixels."""
    rows = arrays[0].T
    if len(arrays) > 1 or _pyramid(size, len(rows)) is None or not _are_probabilities(rows[:, 4:]):
        return None
    return _corners(rows[:, :2], rows[:, 2:4]), rows[:, 4:]


def _corners_and_scores(arrays: Arrays, size: Size) -> Candidates | None:
    """YOLO26 and YOLOv10 before their top-k: `[4 + classes, anchors]` or its transpose."""
    for rows in (arrays[0].T, arrays[0]) if len(arrays) == 1 else ():
        boxes, cells = rows[:, :4], _pyramid(size, len(rows))
        if cells is None or not _are_probabilities(rows[:, 4:]):
            continue
        if _in_pixels(boxes, cells) is boxes and _drift(boxes, cells) < max(size) * _DRIFT:
            return boxes, rows[:, 4:]
    return None


def _boxes_and_classes(arrays: Arrays, size: Size) -> Candidates | None:
    """YOLOv8 to YOLO26 before their last Concat, with the anchors along either axis."""
    if len(arrays) != 2 or _scores_and_corners(arrays, size):
        return None
    turned = [each.T for each in arrays]
    for boxes, classes in (arrays, arrays[::-1], turned, turned[::-1]):
        cells = _pyramid(size, len(boxes)) if len(boxes) == len(classes) else None
        if cells is None or boxes.shape[1] not in (SIDES, SIDES * _BINS):
            continue
        if (scores := _as_scores(classes)) is None:
            continue
        if boxes.shape[1] > SIDES:
            return _from_distances(_mean_of_bins(boxes), cells), scores
        for corners in (_in_pixels(each, cells) for each in (boxes, boxes * cells[:, 2:])):
            if _drift(corners, cells) < max(size) * _DRIFT:
                return corners, scores
        if np.median(boxes) > _LEAST_DISTANCE:
            return _from_distances(boxes, cells), scores
    return None


def _join_levels(maps: Arrays) -> Arrays:
    """From a pair of maps for each level, as the last convolutions give them, to one pair."""
    levels = sorted({each.shape[1:] for each in maps}, reverse=True)
    pairs = [[x.reshape(len(x), -1).T for x in maps if x.shape[1:] == level] for level in levels]
    if len(levels) < 2 or any(len(pair) != 2 for pair in pairs):
        return []
    if len({(first.shape[1], second.shape[1]) for first, second in pairs}) > 1:
        return []
    return [np.concatenate(each) for each in zip(*pairs, strict=True)]


def _mean_of_bins(bins: np.ndarray) -> np.ndarray:
    """YOLOv8 gives each distance as a softmax over whole strides."""
    bins = bins.reshape(-1, SIDES, _BINS)
    weights = np.exp(bins - bins.max(axis=2, keepdims=True))
    return np.asarray(weights @ np.arange(_BINS) / weights.sum(axis=2))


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


_TOP_K_HEADS: tuple[Head, ...] = (_corners_and_scores, _boxes_and_classes)
_HEADS: tuple[Head, ...] = (_level_by_level, _scores_and_corners, _anchors_last, _with_objectness)
