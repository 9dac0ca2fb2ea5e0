"""Attention and the end-to-end tail, as different exporters spell them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from onnx import TensorProto

from quadring.errors import QuadringError
from quadring.examples.builder import Builder, Value

SCALINGS = ("query", "key", "both", "product", "divide")
GATHERINGS = ("expand", "tile", "gather")


@dataclass(frozen=True)
class ExportStyle:
    """Ways to write the same computation. None changes the weights that a seed gives."""

    opset: int = 17  # 11 or later
    scaling: str = "query"  # where attention's scale is applied
    tokens_first: bool = False  # softmax times V, rather than V times its transpose
    gathering: str = "expand"  # how indices pick rows after TopK
    slices: bool = False  # Slice in place of Split
    joined_levels: bool = False  # each level's boxes and classes are concatenated first
    late_sigmoid: bool = False  # TopK ranks logits, and only the survivors become scores

    def __post_init__(self) -> None:
        for value, choices in ((self.scaling, SCALINGS), (self.gathering, GATHERINGS)):
            if value not in choices:
                raise QuadringError(f"There is no style {value}. Choose {', '.join(choices)}.")


def _cut(
    net: Builder, x: Value, axis: int, lengths: Sequence[int], style: ExportStyle
) -> list[Value]:
    if not style.slices:
        return net.split_along(x, axis, lengths)
    ends = np.cumsum(lengths)
    return [
        net.node("Slice", x, [end - length], [end], [axis])
        for end, length in zip(ends, lengths, strict=True)
    ]


def attention(
    net: Builder, x: Value, heads: int, key_width: int, value_width: int, style: ExportStyle
) -> Value:
    """One convolution makes Q, K and V; a depthwise one on V adds position to the result."""

    def turned(value: Value) -> Value:
        return net.node("Transpose", value, perm=[0, 1, 3, 2])

    widths = key_width, key_width, value_width
    by_head = net.node("Reshape", net.conv(x, heads * sum(widths)), [1, heads, sum(widths), -1])
    query, key, value = _cut(net, by_head, 2, widths, style)
    scale = key_width**-0.5
    early = math.sqrt(scale) if style.scaling == "both" else scale
    if style.scaling in ("query", "both"):
        query = net.node("Mul", query, early)
    if style.scaling in ("key", "both"):
        key = net.node("Mul", early, key)
    logits = net.node("MatMul", turned(query), key)
    if style.scaling == "product":
        logits = net.node("Mul", logits, scale)
    if style.scaling == "divide":
        logits = net.node("Div", logits, 1 / scale)
    weights = net.node("Softmax", logits, axis=3)
    if style.tokens_first:
        mixed = turned(net.node("MatMul", weights, turned(value)))
    else:
        mixed = net.node("MatMul", value, turned(weights))
    shape = [1, heads * value_width, *x.size]
    position = net.depthwise(net.node("Reshape", value, shape), 3)
    return net.node("Add", net.node("Reshape", mixed, shape), position)


def end_to_end_tail(
    net: Builder, levels: Sequence[tuple[Value, Value, int]], keep: int, style: ExportStyle
) -> Value:
    """`[1, keep, 6]` from each level's box distances, class logits and stride."""
    classes = levels[0][1].channels

    def in_a_row(maps: Sequence[Value]) -> Value:
        rows = [net.node("Reshape", each, [1, each.channels, -1]) for each in maps]
        return net.node("Concat", *rows, axis=2)

    if style.joined_levels:
        joined = in_a_row([net.concat(boxes, logits) for boxes, logits, _ in levels])
        distances, scores = _cut(net, joined, 1, (4, classes), style)
    else:
        distances, scores = (
            in_a_row([a for a, _, _ in levels]),
            in_a_row([b for _, b, _ in levels]),
        )
    cells = [np.indices(boxes.size)[::-1].reshape(1, 2, -1) + 0.5 for boxes, _, _ in levels]
    anchors = np.concatenate(cells, axis=2)
    strides = np.concatenate([np.full(math.prod(b.size), float(s)) for b, _, s in levels])
    before, after = _cut(net, distances, 1, (2, 2), style)
    corners = net.concat(net.node("Sub", anchors, before), net.node("Add", anchors, after))
    boxes = net.node("Mul", corners, strides[None])
    scores = scores if style.late_sigmoid else net.node("Sigmoid", scores)
    table = net.node("Transpose", net.concat(boxes, scores), perm=[0, 2, 1])
    boxes, scores = _cut(net, table, 2, (4, classes), style)
    return two_stage_top_k(net, boxes, scores, keep, style)


def two_stage_top_k(
    net: Builder, boxes: Value, scores: Value, keep: int, style: ExportStyle
) -> Value:
    def rows(table: Value, indices: Value) -> Value:
        if style.gathering == "gather":
            return net.node("Gather", table, net.node("Reshape", indices, [-1]), axis=1)
        repeat = "Tile" if style.gathering == "tile" else "Expand"
        each = net.node(repeat, net.unsqueeze(indices, 2), [1, 1, table.shape[2]])
        return net.node("GatherElements", table, each, axis=1)

    classes = scores.shape[2]
    if net.opset < 18:
        best = net.node("ReduceMax", scores, axes=[-1], keepdims=0)
    else:
        best = net.node("ReduceMax", scores, [-1], keepdims=0)
    _, anchors = net.nodes("TopK", best, [keep], outputs=2, axis=1)
    candidates = net.node("Flatten", rows(scores, anchors))
    top, pairs = net.nodes("TopK", candidates, [keep], outputs=2, axis=1)
    chosen = net.node("GatherElements", anchors, net.node("Div", pairs, classes), axis=1)
    top = net.node("Sigmoid", top) if style.late_sigmoid else top
    label = net.node("Cast", net.node("Mod", pairs, classes), to=TensorProto.FLOAT)
    columns = rows(boxes, chosen), net.unsqueeze(top, 2), net.unsqueeze(label, 2)
    return net.node("Concat", *columns, axis=2)
