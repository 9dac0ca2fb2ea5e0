"""QuantizeLinear and DequantizeLinear on activations. Those on constants are already folded."""

from dataclasses import replace

import numpy as np
from onnx import TensorProto

from quadring.onnx_import.codes import INTEGER_LAYERS, REQUANTIZE
from quadring.onnx_import.curve import IDENTITY, Curve
from quadring.onnx_import.graph import Grid
from quadring.onnx_import.operators.activations import extended
from quadring.onnx_import.source import ROUNDING_OPS, Node, SourceGraph
from quadring.onnx_import.translation import REFUSALS, Translation, Unsupported, require, translates
from quadring.onnx_import.views import View

_SUMMARY = "activations are int8 or uint8 with one scale, and weights have any type and granularity"

REFUSALS.update(
    dict.fromkeys(("DynamicQuantizeLinear", *INTEGER_LAYERS), f"its scales vary; {REQUANTIZE}")
)
REFUSALS.update({f"com.microsoft.{op}": "activations must be int8 or uint8" for op in ROUNDING_OPS})


def read_grid(source: SourceGraph, node: Node) -> Grid:
    """The grid that a QuantizeLinear rounds to, or that a DequantizeLinear reads."""
    codes = node.output if node.op == "QuantizeLinear" else node.input(0)
    kind = source.types.get(codes)
    require(kind in (TensorProto.INT8, TensorProto.UINT8), "activations must be int8 or uint8")
    require(all(name in source.constants for name in node.reads[1:]), "its scale is computed")
    scales = np.unique(source.constants[node.input(1)].astype(np.float64))
    zeros = np.unique(source.constants[node.input(2)]) if node.input(2) else [0]
    require(len(scales) == len(zeros) == 1, "an activation must have one scale for all channels")
    require(0 < scales[0] < np.inf, "its scale is not a positive number")
    return Grid(float(scales[0]), int(zeros[0]) - 128 * (kind == TensorProto.UINT8))


def grid_after(source: SourceGraph, name: str) -> Grid | None:
    """That of the QuantizeLinear which is the value's only reader."""
    readers = source.consumers[name]
    if name in source.outputs or [reader.op for reader in readers] != ["QuantizeLinear"]:
        return None
    return read_grid(source, readers[0])


# With one scale, `axis` and `block_size` mean nothing; `saturate` is for 8-bit floats. The dies
# divide at least as finely as `precision` asks.
_ATTRIBUTES = "axis block_size output_dtype precision saturate"


@translates("QuantizeLinear", _SUMMARY, _ATTRIBUTES, elementwise=True)
def quantize(translation: Translation, node: Node) -> View:
    view, grid = translation.view(node.input(0)), read_grid(translation.source, node)
    if view.grid == grid:
        return view
    rounded = replace(view, curve=view.rounded_curve, grid=grid)
    # A table over stored codes is exact, so it can go on to take in further rounding points.
    if rounded.curve is not IDENTITY and all(part.map.grid for part in view.parts):
        return rounded
    return translation.store(node, rounded)


@translates("DequantizeLinear", _SUMMARY, _ATTRIBUTES, elementwise=True)
def dequantize(translation: Translation, node: Node) -> View:
    view, grid = translation.view(node.input(0)), read_grid(translation.source, node)
    made, *others = {view.grid} if view.grid else {part.map.grid for part in view.parts}
    if made is None or others:
        raise Unsupported("its codes do not come from one QuantizeLinear")
    if made == grid:
        return view
    shift = made.zero_point - grid.zero_point
    reread = Curve(lambda x: (x / made.scale + shift) * grid.scale)
    return replace(extended(view, reread), grid=grid)
