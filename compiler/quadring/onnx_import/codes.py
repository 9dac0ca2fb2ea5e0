"""Operators that quantised models apply to integer codes, spelt on the values that they stand for.

Each only picks among its operands, so rounding the result again gives the same codes.
"""

import numpy as np
from onnx import TensorProto

from quadring.errors import QuadringError
from quadring.onnx_import.rewriting import Operand, Rewriter
from quadring.onnx_import.source import Node, SourceGraph

# The operands of each operator that are codes.
_CODES = {
    **dict.fromkeys(("Transpose", "Reshape", "Flatten", "Squeeze", "Unsqueeze"), slice(1)),
    **dict.fromkeys(("Split", "Slice", "Gather", "Expand", "SpaceToDepth"), slice(1)),
    **dict.fromkeys(("MaxPool", "ReduceMax", "Relu", "Resize", "Upsample"), slice(1)),
    **dict.fromkeys(("Clip", "Concat", "Max", "Min"), slice(None)),
    "Pad": slice(0, 3, 2),
}

_FLOAT_LAYERS = ("Conv", "ConvTranspose", "Gemm", "MatMul")
INTEGER_LAYERS = (
    "ConvInteger",
    "MatMulInteger",
    "com.microsoft.DynamicQuantizeMatMul",
    "com.microsoft.MatMulIntegerToFloat",
)
REQUANTIZE = "compile the float model with --calibrate, or quantise it with quantize_static"


def on_real_values(graph: Rewriter, node: Node) -> bool:
    """A rule for `rewrite`."""
    if node.op not in _CODES or node.attributes.get("mode", "") in ("linear", "cubic"):
        return False
    if node.op == "MaxPool" and len(node.outputs) > 1:
        return False
    grids = (_grid(graph, name) for name in node.proto.input[_CODES[node.op]])
    if not (grid := next(filter(None, grids), None)):
        return False
    scale, zero_point = grid
    operands: list[Operand] = list(node.proto.input)
    if node.op == "Relu" or (node.op == "Pad" and not node.input(2)):  # both mean the code 0
        zero = np.zeros_like(zero_point)
        operands[1:3] = [zero] if node.op == "Relu" else [node.input(1), zero]

    def real(codes: Operand) -> Operand:
        constant = graph.constants.get(codes) if isinstance(codes, str) else codes
        if constant is not None:
            return np.asarray((constant.astype(scale.dtype) - zero_point.item()) * scale)
        return graph.add("DequantizeLinear", codes, scale, zero_point) if codes else ""

    if node.op == "Relu":
        results = [graph.add("Max", *map(real, operands))]
    else:
        operands[_CODES[node.op]] = map(real, operands[_CODES[node.op]])
        results = graph.repeat_all(node, operands)
    for result, name in zip(results, node.outputs, strict=True):
        graph.add("QuantizeLinear", result, scale, zero_point, output=name)
    return True


def _grid(graph: Rewriter, name: str) -> tuple[np.ndarray, np.ndarray] | None:
    """The scale and zero point with which these 8-bit codes were made."""
    kind = graph.types.get(name)
    if kind not in (TensorProto.INT8, TensorProto.UINT8):
        return None
    if not (node := graph.producer(name, "QuantizeLinear")):
        return None
    scale = graph.constants.get(node.input(1))
    default = np.zeros((), np.int8 if kind == TensorProto.INT8 else np.uint8)
    zero_point = graph.constants.get(node.input(2)) if node.input(2) else default
    if scale is None or zero_point is None or scale.size != 1 or not 0 < scale.item() < np.inf:
        return None
    return scale.astype(np.float32).reshape(()), zero_point.reshape(())


def refuse_dynamic_quantization(source: SourceGraph) -> None:
    """A model that starts with such a layer leaves the dies nothing of weight to do."""
    layers = (node for node in source.nodes if node.op in (*_FLOAT_LAYERS, *INTEGER_LAYERS))
    if (first := next(layers, None)) and first.op in INTEGER_LAYERS:
        raise QuadringError(
            f"{first} has no fixed scales, as quantize_dynamic leaves it, and the accelerator "
            f"needs them.\n{REQUANTIZE.capitalize()}."
        )
