"""QuantizeLinear and DequantizeLinear on activations. Those on constants are already folded."""

from dataclasses import replace

import numpy as np
from onnx import TensorProto

from quadring.onnx_import.curve import IDENTITY
from quadring.onnx_import.graph import Grid
from quadring.onnx_import.source import Node, SourceGraph
from quadring.onnx_import.translation import Translation, require, translates
from quadring.onnx_import.views import View

_SUMMARY = "int8 or uint8; one scale for an activation, one or one a channel for weights"


def read_grid(source: SourceGraph, node: Node) -> Grid:
    """The grid that a QuantizeLinear rounds to, or that a DequantizeLinear reads."""
    codes = node.output if node.op == "QuantizeLinear" else node.input(0)
    kind = source.types.get(codes)
    require(kind in (TensorProto.INT8, TensorProto.UINT8), "activations must be int8 or uint8")
    require(all(name in source.constants for name in node.reads[1:]), "its scale is computed")
    scale = source.constants[node.input(1)]
    require(scale.size == 1, "an activation must have one scale for all channels")
    require(0 < scale.item() < np.inf, "its scale is not a positive number")
    zero_point = int(source.constants[node.input(2)].item()) if node.input(2) else 0
    return Grid(float(scale.item()), zero_point - 128 * (kind == TensorProto.UINT8))


# With one scale, `axis` and `block_size` mean nothing; `saturate` is for 8-bit floats.
_ATTRIBUTES = "axis block_size output_dtype saturate"


@translates("QuantizeLinear", _SUMMARY, _ATTRIBUTES, elementwise=True)
def quantize(translation: Translation, node: Node) -> View:
    view, grid = translation.view(node.input(0)), read_grid(translation.source, node)
    rounded = replace(view, curve=view.rounded_curve, grid=grid)
    # A table over stored codes is exact, so it can go on to take in further rounding points.
    if rounded.curve is not IDENTITY and all(part.map.grid for part in view.parts):
        return rounded
    return translation.store(node, rounded)


@translates("DequantizeLinear", _SUMMARY, _ATTRIBUTES, elementwise=True)
def dequantize(translation: Translation, node: Node) -> View:
    view, grid = translation.view(node.input(0)), read_grid(translation.source, node)
    grids = {view.grid} if view.grid else {part.map.grid for part in view.parts}
    require(grids == {grid}, "its scale or zero point is not that of the QuantizeLinear before it")
    return view
