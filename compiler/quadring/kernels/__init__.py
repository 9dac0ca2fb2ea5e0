"""Kernels: groups of ONNX nodes that hand-written code replaces. docs/kernels.md shows how.

Each built-in kernel is one folder here, and uses no more than a user's kernel can.
"""

from typing import TYPE_CHECKING

from quadring.kernels.protocol import Kernel, KernelLayer, KernelOperation, Match, Operand, Storage
from quadring.kernels.registry import register
from quadring.lazy import on_first_use

if TYPE_CHECKING:
    from quadring.kernels.region import Region
    from quadring.lower.layers import lower_layer
    from quadring.onnx_import.curve import Curve
    from quadring.onnx_import.graph import FeatureMap, Kind, Part, Window
    from quadring.onnx_import.source import Node, SourceGraph
    from quadring.onnx_import.translation import Translation, Unsupported, require
    from quadring.onnx_import.views import View
    from quadring.quantize.graph import Layer, Segment, Tensor
    from quadring.quantize.reference import run_layer
    from quadring.quantize.requantize import make_requantizer
else:  # the stages import this package
    __getattr__ = on_first_use(
        "quadring",
        Region="kernels.region",
        lower_layer="lower.layers",
        Curve="onnx_import.curve",
        **dict.fromkeys(("FeatureMap", "Kind", "Part", "Window"), "onnx_import.graph"),
        **dict.fromkeys(("Node", "SourceGraph"), "onnx_import.source"),
        **dict.fromkeys(("Translation", "Unsupported", "require"), "onnx_import.translation"),
        View="onnx_import.views",
        **dict.fromkeys(("Layer", "Segment", "Tensor"), "quantize.graph"),
        run_layer="quantize.reference",
        make_requantizer="quantize.requantize",
    )

__all__ = [
    "Curve",
    "FeatureMap",
    "Kernel",
    "KernelLayer",
    "KernelOperation",
    "Kind",
    "Layer",
    "Match",
    "Node",
    "Operand",
    "Part",
    "Region",
    "Segment",
    "SourceGraph",
    "Storage",
    "Tensor",
    "Translation",
    "Unsupported",
    "View",
    "Window",
    "lower_layer",
    "make_requantizer",
    "register",
    "require",
    "run_layer",
]
