"""Kernels: groups of ONNX nodes that hand-written code replaces."""
