"""Counts each node's multiply-accumulates (MACs), wherever it runs."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress

import numpy as np
import onnx

from quadring.errors import QuadringError
from quadring.onnx_import.host_model import extract_host_model
from quadring.onnx_import.source import Node, Shape, SourceGraph

# A detector's decoding may hold a token convolution, such as the expectation over box bins.
HOST_SHARE_OF_MACS = 0.01

Shapes = Sequence[Shape]  # of a node's inputs; empty for one that is left out
Counter = Callable[[Node, Shapes, Shape], int]


def _convolution(weights: int) -> Counter:
    return lambda node, inputs, output: math.prod(output) * math.prod(inputs[weights][1:])


def _transposed_convolution(node: Node, inputs: Shapes, output: Shape) -> int:
    return math.prod(inputs[0]) * math.prod(inputs[1][1:])


def _product(node: Node, inputs: Shapes, output: Shape) -> int:
    return math.prod(output) * inputs[0][-2 if node.attributes.get("transA") else -1]


def _gemm(node: Node, inputs: Shapes, output: Shape) -> int:
    return math.prod(inputs[0]) * output[-1]


def _recurrence(node: Node, inputs: Shapes, output: Shape) -> int:
    return math.prod(inputs[0][:-1]) * (math.prod(inputs[1]) + math.prod(inputs[2]))


def _attention(node: Node, inputs: Shapes, output: Shape) -> int:
    return (math.prod(inputs[0]) + math.prod(output)) * inputs[1][-2]


def _einsum(node: Node, inputs: Shapes, output: Shape) -> int:
    """One for each combination of its indices."""
    terms = node.attributes["equation"].replace(" ", "").split("->")[0].split(",")
    sizes: dict[str, int] = {}
    for term, shape in zip(terms, inputs, strict=True):
        head, _, tail = term.partition("...")
        unnamed = map(str, range(len(head) + len(tail) - len(shape), 0))
        for index, size in zip([*head, *unnamed, *tail], shape, strict=True):
            sizes[index] = max(size, sizes.get(index, 1))
    return math.prod(sizes.values()) if len(terms) > 1 else 0


_OPERATORS: dict[str, Counter] = {
    "Conv ConvInteger DeformConv FusedConv NhwcConv": _convolution(weights=1),
    "QLinearConv": _convolution(weights=3),
    "ConvTranspose": _transposed_convolution,
    "MatMul MatMulInteger QLinearMatMul FusedMatMul MatMulNBits MatMulBnb4 "
    "MatMulIntegerToFloat DynamicQuantizeMatMul": _product,
    "Gemm FusedGemm QGemm": _gemm,
    "LSTM GRU RNN DynamicQuantizeLSTM": _recurrence,
    "Attention MultiHeadAttention": _attention,
    "Einsum": _einsum,
}
_COUNTERS = {name: counter for names, counter in _OPERATORS.items() for name in names.split()}


def multiplies(node: onnx.NodeProto) -> bool:
    """It sums products, or holds a branch or a loop that does."""
    bodies = (body for each in node.attribute for body in (*each.graphs, each.g))
    return node.op_type in _COUNTERS or any(multiplies(n) for body in bodies for n in body.node)


def macs_of(source: SourceGraph, node: Node, shapes: Mapping[str, Shape]) -> int | None:
    """None if that depends on a shape that is not among these, or on a branch or a loop."""
    if not multiplies(node.proto):
        return 0

    def shape(name: str) -> Shape:
        return source.constants[name].shape if name in source.constants else shapes[name]

    try:
        inputs = [shape(name) if name else () for name in node.proto.input]
        return _COUNTERS[node.proto.op_type](node, inputs, shape(node.outputs[0]))
    except (LookupError, ValueError):
        return None


def total(counts: Iterable[int | None]) -> int | None:
    counts = list(counts)
    return None if None in counts else sum(filter(None, counts))


def count_macs(source: SourceGraph) -> dict[Node, int | None]:
    """For the nodes that multiply. Shapes that inference left open are found by running them."""
    nodes = [node for node in source.nodes if multiplies(node.proto)]
    shapes = dict(source.shapes)
    names = dict.fromkeys(name for n in nodes for name in (*source.variables(n), *n.outputs))
    if unknown := [name for name in names if name not in shapes]:
        entry = {source.input: shapes[source.input]}
        with suppress(QuadringError):
            model = extract_host_model(source, source.leading_to(unknown), entry, unknown)
            assert model is not None
            values = model.run({source.input: np.ones(shapes[source.input])})
            shapes |= {name: np.shape(value) for name, value in values.items()}
    return {node: macs_of(source, node, shapes) for node in nodes}
