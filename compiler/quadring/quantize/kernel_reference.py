"""The meaning of the integer graph's two kernels: attention and the end-to-end tail."""

from collections.abc import Mapping

import numpy as np

from quadring.quantize.graph import Attention, Level, TopK
from quadring.quantize.reference import read_segment
from quadring.spec.arithmetic import Integers, interpolate, weighted_mean


def _product(left: Integers, right: Integers) -> Integers:
    return (left.astype(np.float64) @ right.astype(np.float64)).astype(np.int64)


def attend(layer: Attention, query: Integers, key: Integers, value: Integers) -> Integers:
    """The operands have had their zero points taken off."""
    height, width, _ = query.shape
    q, k, v = (
        x.reshape(height * width, layer.heads, -1).swapaxes(0, 1) for x in (query, key, value)
    )
    logits = _product(q, k.swapaxes(1, 2))
    weights = layer.exponent(logits - logits.max(axis=2, keepdims=True)) + 128
    means = weighted_mean(_product(weights, v), weights.sum(axis=2, keepdims=True))
    return layer.requantizer(means.swapaxes(0, 1).reshape(height, width, -1))


def run_attention(layer: Attention, values: Mapping[str, Integers]) -> Integers:
    return attend(layer, *(read_segment(segment, values) for segment in layer.operands))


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
