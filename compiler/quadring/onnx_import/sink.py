"""Moves each Pad and Expand as late as it can go, where it often costs nothing.

A map holds 256 levels, so a padding value far from the map's own would take them all. Models pad
with such a value for a later node to remove, and then it must never be stored.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from onnx import helper

from quadring.onnx_import.fold import evaluate
from quadring.onnx_import.operators.window import read_axes
from quadring.onnx_import.rewriting import Operand, Rewriter
from quadring.onnx_import.source import FLOAT_TYPES, Node
from quadring.onnx_import.translation import TRANSLATORS, Unsupported

_BELOW_EVERY_VALUE = -1e9  # how models spell minus infinity
_PAD_TAKES_INPUTS = 11  # the opset from which it has any type
_BROADCASTING = ("Add", "Sub", "Mul")


def _is_elementwise(graph: Rewriter, node: Node) -> bool:
    """Its constants, if it has any, are scalars."""
    translator = TRANSLATORS.get(node.op)
    constants = [graph.constants[name] for name in node.reads if name in graph.constants]
    plain = translator and translator.elementwise and len(node.outputs) == 1
    return bool(plain) and all(each.size == 1 for each in constants)


def past_expand(graph: Rewriter, node: Node) -> bool:
    """A rule for `rewrite`: an elementwise node works on the values before they are repeated."""
    variables = graph.source.variables(node)
    expands = {name: found for name in variables if (found := graph.producer(name, "Expand"))}
    small = {name: expand.input(0) for name, expand in expands.items()}
    if not small or not all(name in graph.shapes for name in small.values()):
        return False
    shape = graph.shapes[node.output]
    whole = [name for name in variables if name not in small and graph.shapes[name] == shape]
    if node.op in _BROADCASTING and whole:
        graph.repeat(node, [small.get(name, name) for name in node.proto.input], node.output)
        return True
    if not _is_elementwise(graph, node) or len({small.get(name) for name in variables}) > 1:
        return False
    result = graph.repeat(node, [small.get(name, name) for name in node.proto.input])
    graph.repeat(expands[variables[0]], [result, np.array(shape, np.int64)], node.output)
    return True


@dataclass(frozen=True)
class _Padding:
    """A Pad with a constant."""

    node: Node
    inner: str
    widths: np.ndarray  # a row for before each axis, and one for after
    value: np.ndarray

    @classmethod
    def behind(cls, graph: Rewriter, name: str) -> "_Padding | None":
        node = graph.producer(name, "Pad")
        if not node or node.attributes.get("mode", "constant") != "constant":
            return None
        inner = node.input(0)
        if inner not in graph.shapes or any(n not in graph.constants for n in node.reads[1:]):
            return None
        pads, value, axes = (graph.constants.get(node.input(at)) for at in (1, 2, 3))
        widths = np.zeros((2, len(graph.shapes[inner])), np.int64)
        given = node.attributes["pads"] if pads is None else pads
        widths[:, slice(None) if axes is None else axes] = np.reshape(given, (2, -1))
        kind = helper.tensor_dtype_to_np_dtype(graph.types[inner])
        with np.errstate(over="ignore"):
            fill = np.asarray(node.attributes.get("value", 0) if value is None else value, kind)
        return cls(node, inner, widths, fill.reshape(()))

    def cropped(self, graph: Rewriter) -> str:
        """The input, less what negative widths remove."""
        if self.widths.min() >= 0:
            return self.inner
        return _pad(graph, self.inner, np.minimum(self.widths, 0), np.zeros_like(self.value))


def _pad(graph: Rewriter, x: str, widths: np.ndarray, value: np.ndarray, output: str = "") -> str:
    if graph.opset >= _PAD_TAKES_INPUTS:
        return graph.add("Pad", x, widths.ravel(), value, output=output)
    return graph.add("Pad", x, output=output, pads=widths.ravel().tolist(), value=float(value))


def past_pad(graph: Rewriter, node: Node) -> bool:
    """A rule for `rewrite`: an elementwise node or a Transpose acts on the padding's value."""
    variables = graph.source.variables(node)
    pads = {name: pad for name in variables if (pad := _Padding.behind(graph, name))}
    if not pads or pads.keys() != {*variables}:
        return False
    first = pads[variables[0]]
    # Zeros fold into a convolution where they are. A Pad that has moved follows its whole chain.
    if not any(pad.value or graph.source.producers[name].op != "Pad" for name, pad in pads.items()):
        return False
    if graph.opset < _PAD_TAKES_INPUTS and not _chain_is_real(graph, variables):
        return False
    alike = all(
        np.array_equal(pad.widths, first.widths) and graph.shapes[name] == graph.shapes[node.output]
        for name, pad in pads.items()
    )
    if node.op == "Transpose":
        widths = first.widths[:, node.attributes.get("perm", slice(None, None, -1))]
        value = first.value
    elif alike and _is_elementwise(graph, node):
        operands = {n: pads[n].value if n in pads else graph.constants[n] for n in node.reads}
        operands = {name: array.reshape(1) for name, array in operands.items()}
        widths, value = first.widths, evaluate(node.proto, operands, graph.opset)[0].reshape(())
    else:
        return False
    inner: list[Operand] = [pads[name].inner if name in pads else name for name in node.proto.input]
    result = graph.repeat(node, inner)
    graph.current = replace(first.node, proto=node.proto)  # messages name the Pad
    _pad(graph, result, widths, value, node.output)
    return True


def _chain_is_real(graph: Rewriter, names: list[str]) -> bool:
    """No elementwise node that follows from these values gives integers or truth values."""
    reached = set(names)
    for node in graph.source.nodes:
        if reached.intersection(node.reads) and (
            node.op == "Transpose" or _is_elementwise(graph, node)
        ):
            reached.add(node.output)
    return all(graph.types.get(name) in FLOAT_TYPES for name in reached)


def into_maximum(graph: Rewriter, node: Node) -> bool:
    """A rule for `rewrite`: a maximum leaves negative padding out, and then allows for it."""
    if node.op not in ("MaxPool", "GlobalMaxPool", "ReduceMax") or len(node.outputs) > 1:
        return False
    pad = _Padding.behind(graph, node.input(0))
    if not pad or graph.types[node.output] not in FLOAT_TYPES or not pad.value < 0:
        return False
    if graph.producer(pad.inner, "DequantizeLinear") and _is_rounded(graph, pad):
        return False
    return (_into_window if node.op == "MaxPool" else _into_reduction)(graph, node, pad)


def _is_rounded(graph: Rewriter, pad: _Padding) -> bool:
    """The value is within the range of the input's codes, so storing it loses nothing."""
    scale = graph.constants.get(graph.producers[pad.inner].input(1))
    return scale is not None and abs(float(pad.value)) <= 256 * float(scale.min())


def _at_least(graph: Rewriter, x: str, low: np.ndarray, output: str = "") -> str:
    if graph.opset >= 11:
        return graph.add("Clip", x, low, output=output)
    return graph.add("Clip", x, output=output, min=float(low))


def _into_reduction(graph: Rewriter, node: Node, pad: _Padding) -> bool:
    rank = pad.widths.shape[1]
    axes = graph.constants.get(node.input(1), node.attributes.get("axes", ()))
    reduced = {*range(2, rank)} if node.op == "GlobalMaxPool" else {axis % rank for axis in axes}
    padded = {*np.flatnonzero(pad.widths.max(axis=0) > 0)}
    if not padded or not padded <= reduced:
        return False
    largest = graph.repeat(node, [pad.cropped(graph), *node.proto.input[1:]])
    _at_least(graph, largest, pad.value, node.output)
    return True


def _into_window(graph: Rewriter, node: Node, pad: _Padding) -> bool:
    widths, kernel = np.maximum(pad.widths, 0), node.attributes["kernel_shape"]
    if len(kernel) != 2 or widths[:, :2].any():
        return False
    _, _, height, width = graph.shapes[node.input(0)]
    try:
        axes = read_axes(node, (height, width), kernel)
    except Unsupported:
        return False
    merged, borders = [], np.zeros_like(widths)
    for index, axis in enumerate(axes, 2):
        before, after = widths[:, index].tolist()
        inner = replace(axis, length=axis.length - before - after, before=axis.before + before)
        merged.append(replace(inner, after=replace(inner, after=0).overhang))
        meets = np.not_equal(axis.taps_inside(), inner.taps_inside())
        clear = np.flatnonzero(~meets)
        borders[:, index] = (clear[0], len(meets) - 1 - clear[-1]) if clear.size else len(meets)
        scattered = clear.size and meets.sum() != borders[:, index].sum()
        if scattered and pad.value > _BELOW_EVERY_VALUE:
            return False
    if not all(all(a.taps_inside()) and max(a.before, a.after) < a.kernel for a in merged):
        return False
    window = {"strides": [a.stride for a in axes]}
    if "dilations" in node.attributes:  # older opsets have none
        window["dilations"] = [a.dilation for a in axes]
    window["pads"] = [axis.before for axis in merged] + [axis.after for axis in merged]
    ignored = pad.value <= _BELOW_EVERY_VALUE or not borders.any()
    output = node.output if ignored else ""
    largest = graph.add("MaxPool", pad.cropped(graph), output=output, kernel_shape=kernel, **window)
    if not ignored:
        _raise_border(graph, largest, borders, pad.value, node.output)
    return True


def _raise_border(graph: Rewriter, x: str, borders: np.ndarray, low: np.ndarray, name: str) -> None:
    """`max(x, low)` within the borders, and `x` between them."""
    if not math.prod(np.maximum(graph.shapes[x] - borders.sum(axis=0), 0)):
        _at_least(graph, x, low, name)
        return
    zero = np.zeros_like(low)
    middle = _pad(graph, x, -borders, zero)
    shortfall = graph.add("Relu", graph.add("Sub", low, middle))
    graph.add("Sub", _at_least(graph, x, low), _pad(graph, shortfall, borders, zero), output=name)
