"""Judges a bundle against its ONNX file, on inputs that need no labels."""
