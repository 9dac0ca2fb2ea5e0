"""Spells Einsum, ONNX's Attention and a softmax's steps with MatMul and Softmax."""

import math
from collections.abc import Sequence

import numpy as np
from onnx import helper

from quadring.onnx_import.rewriting import Rewriter
from quadring.onnx_import.source import SOFTMAX_BY_AXIS, Node, Shape, SourceGraph

# `qk_matmul_output_mode` concerns a refused output, and the dies have their own precision.
ATTENTION_ATTRIBUTES = (
    "is_causal kv_num_heads q_num_heads scale softcap softmax_precision qk_matmul_output_mode "
    "left_window_size right_window_size"
)


def attention_misfit(source: SourceGraph, node: Node) -> str:
    """Why the dies cannot run an Attention node, or an empty string."""
    mask = node.input(3)
    if any(node.proto.input[4:]):
        return "it has a cache of keys and values"
    if len(node.outputs) > 1:
        return f"the dies do not compute its output {node.outputs[1]}"
    if node.attributes.get("softcap"):
        return "it caps its logits"
    if mask and mask not in source.constants:
        return "its mask is computed"
    if not all(name in source.shapes for name in (*source.variables(node), node.output)):
        return "its shapes are not fixed"
    if np.isneginf(_attention_bias(source, node)).all(axis=-1).any():
        return "its mask leaves a query no key"
    return ""


def attention_as_products(graph: Rewriter, node: Node) -> bool:
    """Query heads that share a key head get an axis of their own, over which K and V broadcast."""
    if node.op != "Attention" or not node.attributes.keys() <= {*ATTENTION_ATTRIBUTES.split()}:
        return False
    if attention_misfit(graph.source, node):
        return False
    counts = "q_num_heads", "kv_num_heads", "kv_num_heads"
    q, k, v = (
        _by_head(graph, name, node.attributes.get(count, 1))
        for name, count in zip(node.proto.input, counts, strict=False)
    )
    batch, heads, queries, width = _shape(graph, q)
    _, shared, keys, _ = _shape(graph, k)
    q, k, v = (_reshaped(graph, x, (batch, shared, -1, *_shape(graph, x)[2:])) for x in (q, k, v))
    kind = helper.tensor_dtype_to_np_dtype(graph.types[node.output])
    logits = graph.add("MatMul", q, _transposed(graph, k, (0, 1, 2, 4, 3)))
    logits = graph.add("Mul", logits, np.array(node.attributes.get("scale", width**-0.5), kind))
    if (bias := _attention_bias(graph.source, node)).any():
        bias = np.broadcast_to(bias, (batch, heads, queries, keys))
        logits = graph.add("Add", logits, bias.reshape(graph.shapes[logits]).astype(kind))
    mixed = graph.add("MatMul", graph.add("Softmax", logits, axis=-1), v)
    if len(graph.shapes[node.output]) == 3:
        mixed = _transposed(graph, mixed, (0, 3, 1, 2, 4))
    _reshaped(graph, mixed, graph.shapes[node.output], node.output)
    return True


def _by_head(graph: Rewriter, name: str, heads: int) -> str:
    if len(shape := _shape(graph, name)) == 4:
        return name
    return _transposed(graph, _reshaped(graph, name, (*shape[:2], heads, -1)), (0, 2, 1, 3))


def _attention_bias(source: SourceGraph, node: Node) -> np.ndarray:
    """What the mask, causality and the window add to the logits."""
    queries, keys = (_shape(source, node.input(at))[-2] for at in (0, 1))
    ahead = np.arange(keys) - np.arange(queries)[:, None]
    left, right = (node.attributes.get(f"{side}_window_size", -1) for side in ("left", "right"))
    hidden = (ahead > 0) & bool(node.attributes.get("is_causal"))
    hidden |= ((left >= 0) & (ahead < -left)) | ((right >= 0) & (ahead > right))
    bias = np.where(hidden, -np.inf, 0)
    if not node.input(3):
        return bias
    mask = np.atleast_1d(source.constants[node.input(3)])
    mask = np.where(mask, 0, -np.inf) if mask.dtype == bool else mask.astype(np.float64)
    padding = [(0, 0)] * (mask.ndim - 1) + [(0, keys - mask.shape[-1])]
    return np.asarray(bias + np.pad(mask, padding, constant_values=-np.inf))


def einsum_as_product(graph: Rewriter, node: Node) -> bool:
    """For two operands, if no index repeats in a term or is summed within one."""
    if node.op != "Einsum" or len(node.proto.input) != 2:
        return False
    names = list(node.proto.input)
    *terms, result = _indices(node.attributes["equation"], [len(_shape(graph, x)) for x in names])
    if names[0] in graph.constants:  # weights go on the right
        names, terms = names[::-1], terms[::-1]
    left, right = terms
    sizes, others = (
        dict(zip(term, _shape(graph, x), strict=True)) for term, x in zip(terms, names, strict=True)
    )
    batch = [each for each in result if each in left and each in right]
    summed = [each for each in left if each in right and each not in result]
    rows = [each for each in result if each not in right]
    columns = [each for each in result if each not in left]
    groups = (rows, summed), (summed, columns)
    whole = all(len(x) == len(batch + a + b) for x, (a, b) in zip(terms, groups, strict=True))
    if not (summed and whole) or any(sizes[each] != others[each] for each in batch + summed):
        return False

    sizes |= others
    operands = []
    for name, term, (first, second) in zip(names, terms, groups, strict=True):
        ordered = _transposed(graph, name, [term.index(each) for each in batch + first + second])
        shape = [math.prod(sizes[each] for each in axes) for axes in (batch, first, second)]
        operands.append(_reshaped(graph, ordered, shape))
    made = batch + rows + columns
    product = _reshaped(graph, graph.add("MatMul", *operands), [sizes[each] for each in made])
    product = _transposed(graph, product, [made.index(each) for each in result])
    _reshaped(graph, product, graph.shapes[node.output], node.output)
    return True


def _indices(equation: str, ranks: Sequence[int]) -> list[list[str]]:
    """Of each operand and then of the result. An ellipsis becomes numbers, counted from its end."""
    given, arrow, result = equation.replace(" ", "").partition("->")

    def spelt(term: str, unnamed: int) -> list[str]:
        head, ellipsis, tail = term.partition("...")
        return [*head, *map(str, range(-unnamed if ellipsis else 0, 0)), *tail]

    terms = given.split(",")
    unnamed = [rank - len(x.replace("...", "")) for x, rank in zip(terms, ranks, strict=True)]
    if not arrow:
        result = "..." + "".join(sorted(x for x in given if x.isalpha() and given.count(x) == 1))
    return [*map(spelt, terms, unnamed), spelt(result, max(unnamed))]


def softmax_in_one(graph: Rewriter, node: Node) -> bool:
    """`exp(x) / sum(exp(x))`, where `x` may first lose its maximum along the same axis."""
    powers = graph.producer(node.input(0), "Exp") if node.op == "Div" else None
    if not powers or (axis := _reduced_axis(graph, node.input(1), "ReduceSum", powers.output)) < 0:
        return False
    x, last = powers.input(0), len(graph.shapes[node.output]) - 1
    lowered = graph.producer(x, "Sub")
    if lowered and _reduced_axis(graph, lowered.input(1), "ReduceMax", lowered.input(0)) == axis:
        x = lowered.input(0)
    if graph.opset < SOFTMAX_BY_AXIS and axis != last:
        return False
    graph.add("Softmax", x, output=node.output, axis=axis)
    return True


def _reduced_axis(graph: Rewriter, name: str, operator: str, of: str) -> int:
    """The one axis of `of` that `name` reduces and keeps, or -1."""
    reshaping = graph.producer(name, "Reshape") or graph.producer(name, "Unsqueeze")
    node = graph.producer(reshaping.input(0) if reshaping else name, operator)
    if not node or node.input(0) != of or of not in graph.shapes:
        return -1
    axes = node.attributes.get("axes", graph.constants.get(node.input(1), ()))
    if len(axes) != 1:
        return -1
    shape = list(graph.shapes[of])
    shape[axes[0]] = 1
    return int(axes[0]) % len(shape) if graph.shapes[name] == tuple(shape) else -1


def _shape(graph: Rewriter | SourceGraph, name: str) -> Shape:
    return graph.constants[name].shape if name in graph.constants else graph.shapes[name]


def _reshaped(graph: Rewriter, name: str, shape: Sequence[int], output: str = "") -> str:
    if name in graph.constants:
        return graph.rearranged(name, graph.constants[name].reshape(shape))
    return graph.add("Reshape", name, np.array(shape, np.int64), output=output)


def _transposed(graph: Rewriter, name: str, axes: Sequence[int]) -> str:
    if list(axes) == sorted(axes):
        return name
    if name in graph.constants:
        return graph.rearranged(name, graph.constants[name].transpose(axes))
    return graph.add("Transpose", name, perm=list(axes))
