"""The Quadring compiler: ONNX in, the streams that the dies execute out."""
