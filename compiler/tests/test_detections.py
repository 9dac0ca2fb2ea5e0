"""Each kind of detector head, holding one known box, decodes to that box."""

import numpy as np
import pytest

from quadring.detections import class_count, decode, score_floor

SIZE = (64, 96)
COUNTS = (8 * 12, 4 * 6, 2 * 3)
ANCHORS = sum(COUNTS)
ANCHOR = COUNTS[0] + 6 + 2  # row 1, column 2 at stride 16
CORNERS, CENTRED = [24, 16, 56, 32], [40, 24, 32, 16]
OFFSETS = [0.5, 0.5, np.log(2), 0]


def one_row(width, row, others=0.0, count=ANCHORS):
    rows = np.zeros((1, count, width)) + others
    rows[0, ANCHOR] = row
    return rows


def yunet():
    fields = one_row(1, [0.9]), one_row(1, [0.4]), one_row(4, OFFSETS), one_row(10, 0)
    return [level for each in fields for level in np.split(each, np.cumsum(COUNTS)[:-1], 1)]


IDLE = [48, 32, 9, 9, 0, 0, 0]
HEADS = {
    "end to end": ([np.array([[[*CORNERS, 0.6, 1]]])], 1),
    "yolov8": ([one_row(6, [*CENTRED, 0.1, 0.6]).swapaxes(1, 2)], 1),
    "yolov8, one class": ([one_row(5, [*CENTRED, 0.6]).swapaxes(1, 2)], 0),
    "yolox": ([one_row(7, [*OFFSETS, 0.8, 0.1, 0.75])], 1),
    "yolox, one class": ([one_row(6, [*OFFSETS, 0.8, 0.75])], 0),
    "yolox, decoded": ([one_row(7, [*CENTRED, 0.8, 0.1, 0.75], IDLE)], 1),
    "yolov5": ([one_row(7, [*CENTRED, 0.8, 0.1, 0.75], IDLE, 3 * sum(COUNTS))], 1),
    "yunet": (yunet(), 0),
    "ssd": (
        [
            one_row(4, np.divide(CORNERS, [96, 64, 96, 64]), [0, 0, 1, 1]),
            one_row(3, [0.3, 0.1, 0.6], [1, 0, 0]),
        ],
        1,
    ),
}


def decoded(arrays):
    return decode({f"output{index}": array for index, array in enumerate(arrays)}, SIZE)


@pytest.mark.parametrize("head", HEADS)
def test_head(head):
    arrays, label = HEADS[head]
    np.testing.assert_allclose(decoded(arrays), [[*CORNERS, 0.6, label]])


def top_k_cuts():
    """A head whose every box reaches a stride from its cell's centre, cut in each usual place."""
    grids = [np.indices((64 // s, 96 // s))[::-1].reshape(2, -1) + 0.5 for s in (8, 16, 32)]
    centres, strides = np.concatenate(grids, 1), np.repeat([8, 16, 32], COUNTS)
    in_cells = np.concatenate([centres - 1, centres + 1])
    logits = np.full((3, ANCHORS), -30.0)
    logits[1:, ANCHOR] = 0, np.log(0.004 / 0.996)
    corners, scores, distances = in_cells * strides, 1 / (1 + np.exp(-logits)), in_cells * 0 + 1
    bins = np.tile(np.where(np.arange(16) == 1, 40.0, 0), 4)[:, None] * np.ones(ANCHORS)

    def by_level(*arrays):
        levels = zip(*(np.split(x, np.cumsum(COUNTS)[:-1], 1) for x in arrays), strict=True)
        pairs = zip(levels, (8, 4, 2), strict=True)
        return [x.reshape(len(x), rows, -1) for level, rows in pairs for x in level]

    return {
        "joined": [np.concatenate([corners, scores])],
        "transposed": [np.concatenate([corners, scores]).T],
        "split": [corners.T, scores.T],
        "centres and sides": [np.concatenate([centres * strides, [2 * strides] * 2]), scores],
        "corners in strides": [in_cells, logits],
        "distances": [logits, distances],
        "convolutions": by_level(distances, logits),
        "convolutions with bins": by_level(bins, logits),
    }


@pytest.mark.parametrize("cut", top_k_cuts())
def test_a_head_cut_before_its_top_k_keeps_each_class_and_faint_scores(cut):
    outputs = {str(index): array[None] for index, array in enumerate(top_k_cuts()[cut])}
    box = [24, 8, 56, 40]
    np.testing.assert_allclose(decode(outputs, SIZE)[:2], [[*box, 0.5, 1], [*box, 0.004, 2]])
    assert (class_count(outputs, SIZE), score_floor(outputs, SIZE)) == (3, 0)


def test_a_box_hides_worse_ones_of_its_class_only():
    rows = one_row(6, [*CENTRED, 0.6, 0])
    rows[0, :3] = [41, 24, 32, 16, 0.5, 0], [41, 24, 32, 16, 0, 0.7], [80, 24, 8, 8, 0.2, 0]
    assert decoded([rows.swapaxes(1, 2)])[:, 4:].tolist() == [[0.7, 1], [0.6, 0], [0.2, 0]]


def test_an_empty_scene_is_an_empty_table():
    assert decoded([np.zeros((1, 84, sum(COUNTS)))]).shape == (0, 6)


@pytest.mark.parametrize(
    "shapes", [[], [(1, 10)], [(1, 6, 8, 8)], [(1, 84, 126)], [(1, 9, 6)], [(1, 9, 4), (1, 9, 2)]]
)
def test_other_outputs_are_not_mistaken_for_boxes(shapes):
    rng = np.random.default_rng(0)
    assert decoded([rng.normal(size=shape) for shape in shapes]) is None
