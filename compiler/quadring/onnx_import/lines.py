"""Spells one-dimensional operators as two-dimensional ones, on a map of one column or one row."""

from dataclasses import replace

import numpy as np
from onnx import helper

from quadring.onnx_import.rewriting import Operand, Rewriter
from quadring.onnx_import.source import Node

_WINDOWED = ("Conv", "ConvTranspose", "MaxPool", "AveragePool")
_OPERATORS = (*_WINDOWED, "GlobalAveragePool", "GlobalMaxPool", "Pad", "Resize", "Upsample")
# What each attribute holds for the new axis. `pads` has all the starts, and then all the ends.
_FILLERS = {
    "kernel_shape": 1,
    "strides": 1,
    "dilations": 1,
    "output_shape": 1,
    "scales": 1.0,
    "output_padding": 0,
    "pads": 0,
}


def on_a_map(graph: Rewriter, node: Node) -> bool:
    """A column lets the dies stream, so a sequence is a row only if the model made it one."""
    data = node.input(0)
    if node.op not in _OPERATORS or graph.source.variables(node) != [data] or len(node.outputs) > 1:
        return False
    if len(graph.shapes[data]) != 3:
        return False
    has_rows = any(len(x) == 4 and x[2] == 1 < x[3] for x in graph.source.shapes.values())
    axis = 2 if has_rows else 3
    names_axes = "axes" in node.attributes or (node.op == "Pad" and bool(node.input(3)))

    operands = [
        _operand(graph, node, at, axis, names_axes) for at in range(1, len(node.proto.input))
    ]
    attributes = dict(node.attributes)
    for name in attributes.keys() & _FILLERS.keys():
        attributes[name] = _widened(attributes[name], _FILLERS[name], axis, name == "pads").tolist()
    if "axes" in attributes:
        attributes["axes"] = _renumbered(attributes["axes"], axis).tolist()
    planar = replace(node, proto=helper.make_node(node.op, [], [node.output], **attributes))
    image = graph.add("Reshape", data, _widened(graph.shapes[data], 1, axis))
    result = graph.repeat(planar, [image, *operands])
    graph.add("Reshape", result, np.array(graph.shapes[node.output], np.int64), output=node.output)
    return True


def _operand(graph: Rewriter, node: Node, index: int, axis: int, names_axes: bool) -> Operand:
    name = node.input(index)
    array = graph.constants.get(name)
    if array is None or not array.size:
        return name
    if node.op in _WINDOWED:
        return graph.rearranged(name, np.expand_dims(array, axis)) if index == 1 else name
    if node.op == "Pad" and index > 1:
        return _renumbered(array, axis) if index == 3 else name
    if names_axes:
        return name
    if len(array) == 6:  # padding, or a region of interest
        return _widened(array, 0, axis, two_ends=True)
    return _widened(array, 1, axis)


def _widened(values: object, filler: float, axis: int, two_ends: bool = False) -> np.ndarray:
    """`axis` is the new one's number in the map. The values end with the sequence's own."""
    rows = np.reshape(np.asarray(values), (1 + two_ends, -1))
    return np.insert(rows, rows.shape[1] + axis - 3, filler, axis=1).ravel()


def _renumbered(axes: object, new_axis: int) -> np.ndarray:
    positive = np.asarray(axes) % 3
    return positive + (positive >= new_axis)
