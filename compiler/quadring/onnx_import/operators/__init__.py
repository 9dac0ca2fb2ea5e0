"""A translator for each ONNX operator that the dies run. Importing a module registers its own."""

from quadring.onnx_import.operators import (
    activations,
    arithmetic,
    depth_to_space,
    in_kernels,
    layer_norm,
    layout,
    linear,
    normalization,
    padding,
    pooling,
    qdq,
    resize,
)

__all__ = [
    "activations",
    "arithmetic",
    "depth_to_space",
    "in_kernels",
    "layer_norm",
    "layout",
    "linear",
    "normalization",
    "padding",
    "pooling",
    "qdq",
    "resize",
]
