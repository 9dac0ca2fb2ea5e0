"""Spells each operator of a QOperator file as DequantizeLinear, the float operator, QuantizeLinear.

The last node's output keeps the file's name. An operator with no such spelling stays as it is.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx_ir as ir

from quadring.onnx_import.source import ROUNDING_OPS, SOFTMAX_BY_AXIS, unique_name

_MICROSOFT = "com.microsoft"

_Operand = ir.Value | None
_Dequantized = dict[tuple[_Operand, ...], ir.Value]


class _Wait(Exception):
    """The node needs a rank, a type or a constant that folding has not found, or not yet."""


def expand_qoperators(graph: ir.Graph) -> bool:
    """Returns whether it changed anything."""
    taken: set[str] = set()
    dequantized: _Dequantized = {}
    changed = False
    for node in graph:
        if node.domain == _MICROSOFT and node.op_type in ROUNDING_OPS and _is_standard(node):
            node.domain, changed = "", True
        if node.domain not in ("", _MICROSOFT) or node.op_type not in _SPELLINGS:
            continue
        taken = taken or set(ir.convenience.create_value_mapping(graph))
        spelling = _Spelling(node, taken, dict(dequantized))
        try:
            result = _SPELLINGS[node.op_type](spelling)
        except _Wait:
            for unused in spelling.nodes:
                unused.resize_inputs(0)
            continue
        ir.convenience.replace_nodes_and_values(
            graph, node, [node], spelling.nodes, node.outputs, [result]
        )
        dequantized, changed = spelling.dequantized, True
    if changed:
        graph.opset_imports.setdefault("", SOFTMAX_BY_AXIS)
    return changed


def _is_standard(node: ir.Node) -> bool:
    """onnxruntime's own rounding nodes differ only in taking more types, whatever the opset."""
    data, codes = node.inputs[0], node.inputs[-1 if node.op_type == "QuantizeLinear" else 0]
    if data is None or data.const_value is not None or codes is None:
        return True
    unsigned_by_default = node.op_type == "QuantizeLinear" and len(node.inputs) < 3
    if len(node.inputs) == 3 and node.inputs[2] is not None:
        codes = node.inputs[2]
    return unsigned_by_default or codes.dtype in (ir.DataType.INT8, ir.DataType.UINT8)


class _Spelling:
    """The nodes that stand for one QOperator. Operands are given by their index in it."""

    def __init__(self, node: ir.Node, taken: set[str], dequantized: _Dequantized) -> None:
        self.node = node
        self.nodes: list[ir.Node] = []
        self.dequantized = dequantized  # readers of one tensor share its real value
        self.attributes = dict(node.attributes)
        self._taken = taken

    def operand(self, index: int) -> _Operand:
        return self.node.inputs[index] if index < len(self.node.inputs) else None

    def rank(self, index: int) -> int:
        value = self.operand(index)
        if value is None or value.shape is None:
            raise _Wait
        return len(value.shape)

    def add(self, operator: str, *operands: _Operand, **attributes: Any) -> ir.Value:
        present = list(operands)
        while present and present[-1] is None:
            present.pop()
        self.nodes.append(ir.node(operator, present, attributes))
        (output,) = self.nodes[-1].outputs
        output.name = unique_name(f"{self.node.outputs[0].name}:{operator}", self._taken)
        return output

    def constant(self, array: np.ndarray) -> ir.Value:
        return self.add("Constant", value=ir.tensor(array))

    def scale(self, index: int) -> _Operand:
        value = self.operand(index)
        if value is not None and value.dtype != ir.DataType.FLOAT:
            return self.add("Cast", value, to=int(ir.DataType.FLOAT))
        return value

    def real(self, index: int, **axis: int) -> ir.Value:
        """The operand, which its scale and zero point follow. An `axis` may have a scale each."""
        key = codes, _, zero_point = tuple(self.operand(index + at) for at in range(3))
        if axis:
            self._check_scale(index + 1, by_axis=codes is not None and codes.is_initializer())
            return self.add("DequantizeLinear", codes, self.scale(index + 1), zero_point, **axis)
        self._check_scale(index + 1)
        if key not in self.dequantized:
            scale = self.scale(index + 1)
            self.dequantized[key] = self.add("DequantizeLinear", codes, scale, zero_point)
        return self.dequantized[key]

    def rounded(self, real: ir.Value, index: int) -> ir.Value:
        """The output's codes. `index` is that of its scale."""
        self._check_scale(index)
        zero_point = self.operand(index + 1)
        if zero_point is None:  # the output has the type of the input
            codes = self.operand(0)
            if codes is None or codes.dtype is None:
                raise _Wait
            zero_point = self.constant(np.zeros((), codes.dtype.numpy()))
        return self.add("QuantizeLinear", real, self.scale(index), zero_point)

    def bias(self, index: int) -> _Operand:
        """It counts in steps of the input's scale times the weights'."""
        if self.operand(index) is None:
            return None
        steps = self.add("Cast", self.operand(index), to=int(ir.DataType.FLOAT))
        return self.add("Mul", steps, self.add("Mul", self.scale(1), self.scale(4)))

    def planar(self, operator: str, *operands: _Operand) -> ir.Value:
        """The operator with the node's attributes, between Transposes if channels come last."""
        flag = self.attributes.pop("channels_last", None)
        if not ((flag and flag.as_int()) or self.node.op_type.startswith("Nhwc")):
            return self.add(operator, *operands, **self.attributes)
        last = self.rank(0) - 1
        first = self.add("Transpose", operands[0], perm=[0, last, *range(1, last)])
        result = self.add(operator, first, *operands[1:], **self.attributes)
        return self.add("Transpose", result, perm=[0, *range(2, last + 1), 1])

    def _check_scale(self, index: int, by_axis: bool = False) -> None:
        rank, value = self.rank(index), self.operand(index)
        assert value is not None and value.shape is not None
        if rank > 1 or not (by_axis or all(size == 1 for size in value.shape)):
            raise _Wait


def _convolution(node: _Spelling) -> ir.Value:
    return node.rounded(node.planar("Conv", node.real(0), node.real(3, axis=0), node.bias(8)), 6)


def _matmul(node: _Spelling) -> ir.Value:
    return node.rounded(node.add("MatMul", node.real(0), node.real(3, axis=-1)), 6)


def _gemm(node: _Spelling) -> ir.Value:
    given = node.node.attributes
    weights = node.real(3, axis=0 if given.get_int("transB", 0) else 1)
    beta = given.get_float("alpha", 1.0)  # the bias joins the sum before it is scaled
    real = node.add("Gemm", node.real(0), weights, node.bias(6), beta=beta, **node.attributes)
    return real if node.operand(7) is None else node.rounded(real, 7)


def _unary(node: _Spelling) -> ir.Value:
    return node.rounded(node.planar(node.node.op_type.removeprefix("QLinear"), node.real(0)), 3)


def _average_pool(node: _Spelling) -> ir.Value:
    """Where it counts padding, it also counts what `ceil_mode` adds, unlike AveragePool."""
    given, codes = node.node.attributes, node.operand(0)
    counts_all = given.get_int("ceil_mode", 0) and given.get_int("count_include_pad", 0)
    if not counts_all or given.get_string("auto_pad", "").startswith("SAME"):
        return _unary(node)
    if codes is None or codes.shape is None or not codes.shape.is_static():
        raise _Wait
    shape = np.array(codes.shape.numpy())
    size = shape[1:-1] if given.get_int("channels_last", 0) else shape[2:]
    before, after = np.reshape(given.get_ints("pads", [0] * 2 * len(size)), (2, -1))
    slack = before + size + after - np.array(given.get_ints("kernel_shape"))
    overhang = -slack % np.array(given.get_ints("strides", [1]))
    after += np.where(slack + overhang < before + size, overhang, 0)
    node.attributes = {
        k: v for k, v in node.attributes.items() if k not in ("auto_pad", "ceil_mode")
    }
    node.attributes["pads"] = ir.AttrInt64s("pads", [*before.tolist(), *after.tolist()])
    return _unary(node)


def _binary(node: _Spelling) -> ir.Value:
    operator = node.node.op_type.removeprefix("QLinear")
    return node.rounded(node.add(operator, node.real(0), node.real(3)), 6)


def _concat(node: _Spelling) -> ir.Value:
    pieces: Sequence[ir.Value] = [node.real(at) for at in range(2, len(node.node.inputs), 3)]
    return node.rounded(node.add("Concat", *pieces, **node.attributes), 0)


def _where(node: _Spelling) -> ir.Value:
    return node.rounded(node.add("Where", node.operand(0), node.real(1), node.real(4)), 7)


def _opset(node: _Spelling) -> int:
    assert node.node.graph is not None
    return node.node.graph.opset_imports.get("", SOFTMAX_BY_AXIS)


def _softmax(node: _Spelling) -> ir.Value:
    given = node.node.attributes
    axis, meant = given.get_int("axis", -1), given.get_int("opset", SOFTMAX_BY_AXIS)
    alike = (meant < SOFTMAX_BY_AXIS) == (_opset(node) < SOFTMAX_BY_AXIS)
    if not (alike or axis in (-1, node.rank(0) - 1)):
        raise _Wait
    return node.rounded(node.add("Softmax", node.real(0), axis=axis), 3)


def _mean(node: _Spelling) -> ir.Value:
    axes = None
    if _opset(node) >= 18 and "axes" in node.attributes:  # from then on they are an input
        axes = node.constant(np.array(node.attributes.pop("axes").as_ints(), np.int64))
    return node.rounded(node.add("ReduceMean", node.real(0), axes, **node.attributes), 3)


_SPELLINGS: dict[str, Callable[[_Spelling], ir.Value]] = {
    "QLinearConv": _convolution,
    "QLinearMatMul": _matmul,
    "QGemm": _gemm,
    "QLinearAdd": _binary,
    "QLinearMul": _binary,
    "QLinearSigmoid": _unary,
    "QLinearLeakyRelu": _unary,
    "QLinearAveragePool": _average_pool,
    "QLinearGlobalAveragePool": _unary,
    "QLinearConcat": _concat,
    "QLinearWhere": _where,
    "QLinearSoftmax": _softmax,
    "QLinearReduceMean": _mean,
    "NhwcMaxPool": lambda node: node.planar("MaxPool", node.operand(0)),
}
