"""From an ONNX file to the float graph, and the parts of the model that stay on the host."""

from quadring.onnx_import.driver import ImportedModel, import_model
from quadring.onnx_import.source import NodeName, TensorName

__all__ = ["ImportedModel", "NodeName", "TensorName", "import_model"]
